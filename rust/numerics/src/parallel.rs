//! Threads, progress, cancellation and `fork`, for every kernel.
//!
//! A kernel takes a [`Job`] and splits its work through it into pieces that do not depend on the
//! number of threads, so neither does its result. rayon's global pool is never touched: it hangs
//! after a `fork`.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(40);

/// Below this many operations, waking a pool costs more than it gains.
pub const SERIAL_WORK: f64 = 1e6;

/// The largest matrix that faer factors too quickly for threads or Ctrl-C to matter.
const QUICK_FACTORISATION: usize = 384;

/// How far a job has come.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    /// Zero while the amount of work is not known.
    pub total: u64,
    pub note: String,
}

/// A kernel's handle on its threads and on its caller.
#[derive(Debug)]
pub struct Job {
    threads: usize,
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
    note: Mutex<String>,
}

impl Job {
    /// A job that runs on the calling thread and is never cancelled.
    pub fn serial() -> Self {
        Self::new(1)
    }

    fn new(threads: usize) -> Self {
        Self {
            threads,
            cancelled: AtomicBool::new(false),
            done: AtomicU64::new(0),
            total: AtomicU64::new(0),
            note: Mutex::default(),
        }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Fails once the caller has cancelled. Call it at least every 0.1 s.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// Starts the count of progress again, towards `total`.
    pub fn begin(&self, total: u64) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    pub fn advance(&self, steps: u64) {
        self.done.fetch_add(steps, Relaxed);
    }

    /// Sets the text beside the progress bar.
    pub fn describe(&self, note: impl Into<String>) {
        if let Ok(mut current) = self.note.lock() {
            *current = note.into();
        }
    }

    fn progress(&self) -> Progress {
        Progress {
            done: self.done.load(Relaxed),
            total: self.total.load(Relaxed),
            note: self.note.lock().map(|note| note.clone()).unwrap_or_default(),
        }
    }

    /// Runs `task` on every piece, checking for cancellation before each. Results keep their order.
    ///
    /// Pieces are typically indices, or the chunks of an output slice.
    pub fn map<P: Send, T: Send>(
        &self,
        pieces: impl IntoIterator<Item = P>,
        task: impl Fn(P) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let checked = |piece| self.check().and_then(|()| task(piece));
        if self.threads == 1 {
            return pieces.into_iter().map(checked).collect();
        }
        let pieces: Vec<P> = pieces.into_iter().collect();
        pieces.into_par_iter().with_max_len(1).map(checked).collect()
    }

    /// As [`Job::map`], for tasks that return nothing.
    pub fn for_each<P: Send>(
        &self,
        pieces: impl IntoIterator<Item = P>,
        task: impl Fn(P) -> Result<()> + Sync,
    ) -> Result<()> {
        self.map(pieces, task).map(drop)
    }

    /// Runs two tasks side by side. If both fail, the error is the first one's.
    pub fn join<A: Send, B: Send>(
        &self,
        first: impl FnOnce() -> Result<A> + Send,
        second: impl FnOnce() -> Result<B> + Send,
    ) -> Result<(A, B)> {
        if self.threads == 1 {
            return Ok((first()?, second()?));
        }
        let (first, second) = rayon::join(first, second);
        Ok((first?, second?))
    }

    /// As [`Job::join`], but one after the other unless `is_worthwhile`.
    pub fn join_if<A: Send, B: Send>(
        &self,
        is_worthwhile: bool,
        first: impl FnOnce() -> Result<A> + Send,
        second: impl FnOnce() -> Result<B> + Send,
    ) -> Result<(A, B)> {
        if is_worthwhile { self.join(first, second) } else { Ok((first()?, second()?)) }
    }

    /// Runs a factorisation by faer, which cannot be interrupted, of a matrix with side `size`.
    ///
    /// A large one gets threads of its own: on cancellation this returns at once, and the call
    /// runs to its end in the background.
    pub(crate) fn library_call<T: Send + 'static>(
        &self,
        size: usize,
        call: impl FnOnce(faer::Par) -> T + Send + 'static,
    ) -> Result<T> {
        if size <= QUICK_FACTORISATION {
            return Ok(call(faer::Par::Seq));
        }
        let par = if self.threads == 1 { faer::Par::Seq } else { faer::Par::rayon(self.threads) };
        let (sender, receiver) = mpsc::channel();
        let pool = take_pool(self.threads)?;
        pool.spawn(move || drop(sender.send(call(par))));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(value) => {
                    return_pool(pool);
                    return Ok(value);
                }
                Err(mpsc::RecvTimeoutError::Timeout) => self.check()?,
                Err(mpsc::RecvTimeoutError::Disconnected) => panic!("a library call panicked"),
            }
        }
    }
}

/// Runs `kernel`, while the calling thread passes its progress to `keep_going`.
///
/// `work` is a rough count of operations. A job under [`SERIAL_WORK`] runs on the calling thread
/// and cannot be cancelled, so give a large figure where the count is not known.
pub fn run<T: Send>(
    threads: usize,
    work: f64,
    mut keep_going: impl FnMut(Progress) -> bool,
    kernel: impl FnOnce(&Job) -> Result<T> + Send,
) -> Result<T> {
    if work < SERIAL_WORK {
        return kernel(&Job::serial());
    }
    let job = &Job::new(threads.max(1));
    let pool = take_pool(job.threads)?;
    let outcome = pool.in_place_scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        scope.spawn(move |_| drop(sender.send(kernel(job))));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(outcome) => return outcome,
                // The kernel panicked, and the scope is about to resume that panic.
                Err(mpsc::RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    if job.check().is_ok() && !keep_going(job.progress()) {
                        job.cancelled.store(true, Relaxed);
                    }
                }
            }
        }
    });
    return_pool(pool);
    outcome
}

/// Pools not in use, each with the process that made it. A job has a pool to itself, so that a
/// long call on one Python thread cannot starve a call on another.
///
/// The lock is only ever tried: a `fork` may copy it while it is held.
static IDLE_POOLS: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());
const MAX_IDLE_POOLS: usize = 4;

fn take_pool(threads: usize) -> Result<ThreadPool> {
    if let Ok(mut idle) = IDLE_POOLS.try_lock() {
        let process = std::process::id();
        // A parent's pools have no threads here, and dropping one could wait for them.
        idle.extract_if(.., |(owner, _)| *owner != process).for_each(std::mem::forget);
        if let Some(at) = idle.iter().rposition(|(_, pool)| pool.current_num_threads() == threads) {
            return Ok(idle.remove(at).1);
        }
    }
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("hmmreduce-{index}"))
        .build()
        .map_err(|cause| Error::TooLarge(format!("cannot start {threads} threads: {cause}")))
}

fn return_pool(pool: ThreadPool) {
    if let Ok(mut idle) = IDLE_POOLS.try_lock() {
        let process = std::process::id();
        if idle.len() == MAX_IDLE_POOLS && idle[0].0 == process {
            idle.remove(0);
        }
        idle.push((process, pool));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_on_any_number_of_threads() {
        for threads in [1, 2, 5] {
            let squares = run(threads, f64::MAX, |_| true, |job| job.map(0..100, |i| Ok(i * i)));
            assert_eq!(squares, Ok((0..100).map(|i| i * i).collect()));
        }
    }

    #[test]
    fn the_caller_sees_progress_and_can_cancel() {
        let outcome: Result<()> = run(
            2,
            f64::MAX,
            |progress| progress.done == 0 || progress.note != "spinning",
            |job| {
                job.describe("spinning");
                loop {
                    job.advance(1);
                    job.check()?;
                }
            },
        );
        assert_eq!(outcome, Err(Error::Cancelled));
    }

    #[test]
    fn a_cancelled_job_does_not_wait_for_a_library_call() {
        let (_keep_open, never) = mpsc::channel::<()>();
        let outcome =
            run(1, f64::MAX, |_| false, |job| job.library_call(4096, move |_| never.recv()));
        assert_eq!(outcome, Err(Error::Cancelled));
    }
}
