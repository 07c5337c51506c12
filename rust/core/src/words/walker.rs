//! Reads a word a symbol at a time, for callers that look at every state on the way.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

use super::batch::LANES;
use super::chain::ChainWalker;
use super::forward::Forward;
use super::panels::{LINE, Line, PANEL_WIDTH, Panels};
use super::state::State;
use super::{normalize, sum_by};
use crate::error::Result;
use crate::linalg::vectorized;
use crate::parallel::Job;

pub enum Walker<'a> {
    Vector(Box<VectorWalker<'a>>),
    List(ChainWalker<'a>),
}

macro_rules! either {
    ($walker:expr, $method:ident($($argument:expr),*)) => {
        match $walker {
            Walker::Vector(walker) => walker.$method($($argument),*),
            Walker::List(walker) => walker.$method($($argument),*),
        }
    };
}

/// What the next-symbol law said of a symbol.
#[derive(Debug, Clone, Copy, Default)]
pub struct Forecast {
    pub chance: f64,
    /// The sum of the law, once each entry is raised to the floor.
    pub floored_total: f64,
}

impl Walker<'_> {
    pub fn restart(&mut self) {
        either!(self, restart())
    }

    pub fn step(&mut self, symbol: u32) {
        either!(self, step(symbol))
    }

    /// Reads up to [`LANES`] symbols, and gives a forecast of each; without a floor, only a chance.
    ///
    /// A symbol that nothing could follow is taken as not observed.
    pub fn forecast(&mut self, symbols: &[u32], floor: Option<f64>) -> [Forecast; LANES] {
        either!(self, forecast(symbols, floor))
    }

    /// The values of the word so far followed by each symbol, up to a positive factor.
    pub fn next_values(&mut self, job: &Job) -> Result<&mut [f64]> {
        match self {
            Self::Vector(walker) => walker.next_values(job),
            Self::List(walker) => Ok(walker.next_values()),
        }
    }

    /// Reads `symbol`, and writes the filter to `law`, which is zero; false if there is none.
    pub fn filter_step(&mut self, symbol: u32, law: &mut [f64]) -> bool {
        either!(self, filter_step(symbol, law))
    }

    /// Calls `visit(state, weight)` with the filter after the last step, up to a positive factor.
    #[inline(always)]
    pub fn for_each_weight(&mut self, visit: impl FnMut(usize, f64)) {
        either!(self, for_each_weight(visit))
    }
}

/// What turns a state vector into the values of its continuations.
#[derive(Debug)]
pub struct Endings {
    /// `A[y] * final` in column `y`, up to a positive factor.
    pub columns: Panels,
    total: Vec<Line>,
}

impl From<Panels> for Endings {
    fn from(columns: Panels) -> Self {
        Self { total: columns.row_sums(), columns }
    }
}

pub struct VectorWalker<'a> {
    forward: &'a Forward,
    endings: Option<&'a Endings>,
    arch: Arch,
    pub state: State,
    /// Room for [`LANES`] state vectors.
    directions: Vec<Line>,
    law: Vec<f64>,
}

/// Runs `$body` with `$walker` and the best `$simd`; a closure cannot be generic.
macro_rules! with_simd {
    ($self:ident, ($($name:ident: $kind:ty),*) -> $output:ty, |$walker:ident, $simd:ident| $body:expr) => {{
        struct Call<'a, 'b>(&'a mut VectorWalker<'b>, $($kind),*);
        impl<'a> WithSimd for Call<'a, '_> {
            type Output = $output;

            #[inline(always)]
            fn with_simd<S: Simd>(self, $simd: S) -> $output {
                let Call($walker, $($name),*) = self;
                $body
            }
        }
        $self.arch.dispatch(Call($self, $($name),*))
    }};
}

impl<'w> VectorWalker<'w> {
    pub fn new(forward: &'w Forward, endings: Option<&'w Endings>) -> Self {
        Self {
            forward,
            endings,
            arch: Arch::new(),
            state: forward.start.clone(),
            directions: vec![Line::default(); LANES * forward.n_states.div_ceil(LINE)],
            law: Vec::new(),
        }
    }

    fn endings(&self) -> &'w Endings {
        self.endings.expect("laws are prepared before they are asked for")
    }

    fn restart(&mut self) {
        self.state.set(&self.forward.start);
    }

    fn step(&mut self, symbol: u32) {
        with_simd!(self, (symbol: u32) -> (), |walker, simd| {
            walker.forward.read_some(simd, &mut walker.state, &[symbol]);
        })
    }

    fn step_or_skip(&mut self, symbol: u32) {
        let before = self.state.clone();
        self.step(symbol);
        if self.state.entries().all(|entry| entry.mantissa == 0.0) {
            self.state = before;
            self.step(self.endings().columns.n_columns() as u32);
        }
    }

    fn forecast(&mut self, symbols: &[u32], floor: Option<f64>) -> [Forecast; LANES] {
        with_simd!(self, (symbols: &'a [u32], floor: Option<f64>) -> [Forecast; LANES], |walker, simd| {
            let mut forecasts = [Forecast::default(); LANES];
            for (lane, &symbol) in symbols.iter().enumerate() {
                forecasts[lane].chance = walker.chance(simd, lane, symbol);
                if forecasts[lane].chance == 0.0 {
                    walker.step_or_skip(symbol);
                } else {
                    walker.step(symbol);
                }
            }
            if let Some(floor) = floor {
                walker.add_up_laws(simd, floor, &mut forecasts);
            }
            forecasts
        })
    }

    /// The probability of `symbol`. It leaves the state in `lane`, scaled to a law of total 1.
    #[inline(always)]
    fn chance<S: Simd>(&mut self, simd: S, lane: usize, symbol: u32) -> f64 {
        let Endings { columns, total } = self.endings();
        let direction = &mut self.directions[lane * total.len()..][..total.len()];
        self.state.direction(false, direction);
        let mut sums = simd.splat_f64s(0.0);
        for (&entry, &weight) in cast_slice(direction).iter().zip(cast_slice(total)) {
            sums = simd.mul_add_e_f64s(entry, weight, sums);
        }
        let factor = Some(1.0 / simd.reduce_sum_f64s(sums)).filter(|it| it.is_finite());
        let (factor, direction) = (factor.unwrap_or(0.0), cast_slice_mut::<_, f64>(direction));
        let value = columns.column_product(direction, symbol as usize);
        direction.iter_mut().for_each(|entry| *entry *= factor);
        value * factor
    }

    /// Sums the floored laws of all lanes in one pass over the endings, without storing them.
    #[inline(always)]
    fn add_up_laws<S: Simd>(&self, simd: S, floor: f64, forecasts: &mut [Forecast; LANES]) {
        let (columns, lines) = (&self.endings().columns, self.endings().total.len());
        let inputs = std::array::from_fn(|r| cast_slice(&self.directions[r * lines..][..lines]));
        // Only what exceeds the floor is summed, so that padding adds nothing.
        let (zero, floors) = (simd.splat_f64s(0.0), simd.splat_f64s(floor));
        let mut excess = [zero; LANES];
        columns.for_each_run::<S, LANES>(
            simd,
            inputs,
            0..columns.n_columns(),
            #[inline(always)]
            |r, _, run| {
                for &entries in run {
                    let above = simd.max_f64s(simd.sub_f64s(entries, floors), zero);
                    excess[r] = simd.add_f64s(excess[r], above);
                }
            },
        );
        for (forecast, excess) in forecasts.iter_mut().zip(excess) {
            forecast.floored_total =
                simd.reduce_sum_f64s(excess) + floor * columns.n_columns() as f64;
        }
    }

    fn next_values(&mut self, job: &Job) -> Result<&mut [f64]> {
        struct Piece<'a>(&'a Panels, &'a [f64], usize, &'a mut [f64]);
        impl WithSimd for Piece<'_> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                let Self(columns, state, first, law) = self;
                columns.for_each_run(
                    simd,
                    [state],
                    first..first + law.len(),
                    #[inline(always)]
                    |_, column, run| {
                        law[column - first..]
                            .iter_mut()
                            .zip(cast_slice(run))
                            .for_each(|(a, &b)| *a = b);
                    },
                );
            }
        }
        const WIDTH: usize = 128 * PANEL_WIDTH;
        self.state.direction(false, &mut self.directions);
        let (columns, state) = (&self.endings().columns, cast_slice(&self.directions));
        self.law.resize(columns.n_columns(), 0.0);
        job.for_each(self.law.chunks_mut(WIDTH).enumerate(), |(at, law)| {
            self.arch.dispatch(Piece(columns, state, at * WIDTH, law));
            Ok(())
        })?;
        Ok(&mut self.law)
    }

    fn filter_step(&mut self, symbol: u32, law: &mut [f64]) -> bool {
        self.step(symbol);
        vectorized(
            #[inline(always)]
            || self.state.write_law(self.forward.emits_first(), law),
        )
    }

    #[inline(always)]
    fn for_each_weight(&mut self, mut visit: impl FnMut(usize, f64)) {
        let direction = &mut self.directions[..self.forward.n_states.div_ceil(LINE)];
        self.state.direction(self.forward.emits_first(), direction);
        let weights: &[f64] = &cast_slice(direction)[..self.forward.n_states];
        weights.iter().enumerate().for_each(|(state, &weight)| visit(state, weight));
    }
}

impl ChainWalker<'_> {
    fn forecast(&mut self, symbols: &[u32], floor: Option<f64>) -> [Forecast; LANES] {
        let mut forecasts = [Forecast::default(); LANES];
        for (forecast, &symbol) in forecasts.iter_mut().zip(symbols) {
            let law = self.next_values();
            normalize(law);
            let floored_total = floor.map_or(0.0, |floor| sum_by(law, |chance| chance.max(floor)));
            *forecast = Forecast { chance: law[symbol as usize], floored_total };
            self.step_or_skip(symbol);
        }
        forecasts
    }

    fn filter_step(&mut self, symbol: u32, law: &mut [f64]) -> bool {
        self.step(symbol);
        let mut total = 0.0;
        self.for_each_weight(|_, weight| total += weight);
        self.for_each_weight(|state, weight| law[state] = weight / total);
        total > 0.0
    }
}
