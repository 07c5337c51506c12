//! The strongly connected classes of a chain, each ready for an eigensolver.
//!
//! The spectrum is the union of theirs. Taking them one at a time is faster, and keeps the repeated
//! eigenvalues of left-to-right chains accurate. A *rate* is `-log |eigenvalue|`.

use super::balancing::balance;
use super::graph::{components, distances};
use crate::error::Result;
use crate::model::{Rows, Transition};
use crate::parallel::Job;

/// Two weights this near, relative to their size, are the same but for rounding in the balancing.
const SYMMETRY: f64 = 1e-11;

/// A matrix with the eigenvalues of a class of several states.
pub struct Class {
    pub members: Vec<usize>,
    /// The entries off the diagonal.
    pub moves: Rows,
    pub stay: Vec<f64>,
    /// `1 - stay`, as the sum of the ways out, which keeps a tiny chance of leaving accurate.
    leave: Vec<f64>,
    /// How many eigenvalues have modulus 1: the period of a closed class, and else none.
    pub n_lasting: usize,
    pub is_symmetric: bool,
}

/// The rates of the classes of one state, and the other classes.
pub fn classes(job: &Job, chain: Transition, n: usize) -> Result<(Vec<f64>, Vec<Class>)> {
    let component = components(job, chain, n)?;
    let mut states = Vec::from_iter(0..n);
    states.sort_by_key(|&state| component[state]);
    let (mut rates, mut classes, mut places) = (Vec::new(), Vec::new(), vec![0; n]);
    for members in states.chunk_by(|&a, &b| component[a] == component[b]) {
        members.iter().zip(0..).for_each(|(&state, place)| places[state] = place);
        let (mut moves, mut stays, mut leaves) = (Rows::default(), Vec::new(), Vec::new());
        let mut is_closed = true;
        for &from in members {
            job.check()?;
            let (mut stay, mut leave) = (0.0, 0.0);
            chain.for_each_in_row(n, from, |to, weight| {
                *(if to == from { &mut stay } else { &mut leave }) += weight;
                match component[to] == component[from] {
                    true if to != from => moves.push(places[to], weight),
                    is_inside => is_closed &= is_inside,
                }
            });
            moves.end_row()?;
            stays.push(stay);
            leaves.push(leave);
        }
        match (&stays[..], &leaves[..]) {
            (&[stay], &[leave]) if stay < 0.5 || leave >= 0.5 => rates.push(-stay.ln()),
            (_, &[leave]) => rates.push(rate(-leave, 0.0)),
            _ => classes.push(Class::new(job, members, moves, stays, leaves, is_closed)?),
        }
    }
    Ok((rates, classes))
}

impl Class {
    fn new(
        job: &Job,
        members: &[usize],
        mut moves: Rows,
        stay: Vec<f64>,
        leave: Vec<f64>,
        is_closed: bool,
    ) -> Result<Self> {
        let has_loop = stay.iter().any(|&stay| stay != 0.0);
        let n_lasting =
            if is_closed && !has_loop { period(job, &moves)? } else { is_closed.into() };
        let mut is_symmetric = false;
        if n_lasting < stay.len() {
            balance(job, &mut moves)?;
            is_symmetric = symmetrize(&mut moves);
        }
        Ok(Self { members: members.to_vec(), moves, stay, leave, n_lasting, is_symmetric })
    }

    /// The matrix less the identity, row-major. Its eigenvalues near 0 are the ones that matter.
    pub fn generator(&self) -> Vec<f64> {
        let n = self.stay.len();
        let mut matrix = vec![0.0; n * n];
        self.moves.view().for_each(|from, to, weight| matrix[from * n + to] = weight);
        matrix
            .iter_mut()
            .step_by(n + 1)
            .zip(&self.leave)
            .for_each(|(entry, leave)| *entry = -leave);
        matrix
    }

    /// Ascending, from the real and imaginary parts of the generator's leading eigenvalues.
    pub fn rates(&self, eigenvalues: impl Iterator<Item = (f64, f64)>) -> Vec<f64> {
        let mut rates = Vec::from_iter(eigenvalues.map(|(real, imaginary)| rate(real, imaginary)));
        rates.sort_by(f64::total_cmp);
        // Rounding can put the others on the unit circle too, but they do decay.
        let least = f64::EPSILON * self.leave.iter().copied().fold(0.0, f64::max);
        rates.iter_mut().filter(|rate| **rate <= 0.0).for_each(|rate| *rate = least);
        rates[..self.n_lasting].fill(0.0);
        rates
    }
}

/// `-log |1 + z|`, from whichever form is the more accurate.
fn rate(real: f64, imaginary: f64) -> f64 {
    match real * real + imaginary * imaginary {
        square if square < 0.25 => -(2.0 * real + square).ln_1p() / 2.0,
        _ => -(1.0 + real).hypot(imaginary).ln(),
    }
}

/// The greatest common divisor of the lengths of the cycles.
fn period(job: &Job, moves: &Rows) -> Result<usize> {
    let (depth, _) = distances(job, Transition::Sparse(moves.view()), moves.view().n_rows(), [0])?;
    let mut period = 0;
    moves.view().for_each(|from, to, _| {
        let mut detour = depth[from] + 1 - depth[to];
        while detour != 0 && period != 1 {
            (period, detour) = (detour, period % detour);
        }
    });
    Ok(period as usize)
}

/// Makes a matrix symmetric if it is so but for rounding, and says whether it is.
fn symmetrize(moves: &mut Rows) -> bool {
    let rows = moves.view();
    let means = (0..rows.n_rows()).flat_map(|from| {
        let (columns, weights) = rows.row(from);
        columns.iter().zip(weights).map(move |(&to, &weight)| {
            let (sources, backward) = rows.row(to as usize);
            let mirror = backward[sources.binary_search(&(from as u32)).ok()?];
            ((weight - mirror).abs() <= SYMMETRY * weight).then(|| weight.midpoint(mirror))
        })
    });
    means.collect::<Option<_>>().map(|means| moves.values = means).is_some()
}
