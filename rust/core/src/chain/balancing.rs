//! The diagonal similarity of least Frobenius norm, for a class that is long and narrow.
//!
//! LAPACK balances only to a factor of 2 a state, which along a chain with a drift leaves
//! eigenvalues with no correct digit. Here a reversible chain comes out symmetric.

use super::graph::distances;
use crate::error::Result;
use crate::model::{Rows, Transition};
use crate::parallel::Job;

/// Along a path this long, a drift makes eigenvalues ill-conditioned.
const LONG_PATH: usize = 8;
const MAX_WORK: f64 = 1e8;
const NEWTON_STEPS: usize = 50;
/// The Laplacian is singular without this share added to its diagonal.
const LEAK: f64 = 1e-14;

/// Newton's method on the scales' logarithms, in which the squared norm is convex.
pub(super) fn balance(job: &Job, moves: &mut Rows) -> Result<()> {
    let Some(places) = narrow_order(job, moves)? else { return Ok(()) };
    let mut ends = Vec::new();
    moves.view().for_each(|from, to, _| ends.push((places[from], places[to])));
    let largest = moves.values.iter().copied().fold(0.0, f64::max);
    let mut laplacian = Laplacian::new(places.len(), &ends);
    for _ in 0..NEWTON_STEPS {
        let mut step = vec![0.0; places.len()];
        for (&(from, to), weight) in ends.iter().zip(&moves.values) {
            let square = (weight / largest).powi(2);
            laplacian.link(from, to, square);
            step[to] += square / 2.0;
            step[from] -= square / 2.0;
        }
        laplacian.solve(job, &mut step)?;
        let changes = ends.iter().map(|&(from, to)| step[from] - step[to]);
        let size = changes.clone().fold(0.0, |most, change| change.abs().max(most));
        for (weight, change) in moves.values.iter_mut().zip(changes) {
            *weight *= (change / (2.0 * size).max(1.0)).exp();
        }
        if size < 1e-7 {
            break;
        }
    }
    Ok(())
}

/// Each state's place in a breadth-first order, unless its levels are too wide.
fn narrow_order(job: &Job, moves: &Rows) -> Result<Option<Vec<usize>>> {
    let (rows, n) = (moves.view(), moves.view().n_rows());
    if n <= LONG_PATH || rows.values.len() > n * n / 2 {
        return Ok(None);
    }
    let mut links = Vec::with_capacity(2 * rows.values.len());
    rows.for_each(|from, to, _| links.extend([(from, to as u32, 1.0), (to, from as u32, 1.0)]));
    let both_ways = Rows::from_entries(n, links.into_iter())?;
    let (depth, order) = distances(job, Transition::Sparse(both_ways.view()), n, [0])?;
    let widths = order.chunk_by(|&a, &b| depth[a] == depth[b]).map(<[_]>::len);
    let work: f64 = widths.clone().map(|width| (width as f64).powi(3)).sum();
    let mut places = vec![0; n];
    order.iter().zip(0..).for_each(|(&state, place)| places[state] = place);
    Ok((work <= MAX_WORK && widths.max() <= Some(n / 4)).then_some(places))
}

/// That of a graph whose links join nearby nodes, so that elimination fills in only a band.
struct Laplacian {
    /// Row `i` has the weights of the links from node `i` to `i + 1`, `i + 2`, ...
    weights: Vec<f64>,
    starts: Vec<usize>,
    leaks: Vec<f64>,
}

impl Laplacian {
    fn new(n: usize, links: &[(usize, usize)]) -> Self {
        let mut furthest = Vec::from_iter(0..n);
        links.iter().for_each(|&(a, b)| furthest[a.min(b)] = furthest[a.min(b)].max(a.max(b)));
        let (mut starts, mut last) = (vec![0], 0);
        for (node, own) in furthest.into_iter().enumerate() {
            last = own.max(last);
            starts.push(starts[node] + last - node);
        }
        Self { weights: vec![0.0; starts[n]], starts, leaks: vec![0.0; n] }
    }

    fn link(&mut self, a: usize, b: usize, weight: f64) {
        self.weights[self.starts[a.min(b)] + a.abs_diff(b) - 1] += weight;
        self.leaks[a] += LEAK * weight;
        self.leaks[b] += LEAK * weight;
    }

    /// Solves in place, and removes the links. Each pivot is a sum of weights, so none cancels.
    fn solve(&mut self, job: &Job, x: &mut [f64]) -> Result<()> {
        let Self { weights, starts, leaks } = self;
        for node in 0..x.len() {
            job.check()?;
            let (done, later) = weights.split_at_mut(starts[node + 1]);
            let row = &mut done[starts[node]..];
            let pivot = row.iter().sum::<f64>() + leaks[node] + 1e-300;
            for at in 0..row.len() {
                let (other, share) = (node + 1 + at, row[at] / pivot);
                let target = &mut later[starts[other] - starts[node + 1]..];
                target.iter_mut().zip(&row[at + 1..]).for_each(|(sum, link)| *sum += share * link);
                x[other] += share * x[node];
                leaks[other] += share * leaks[node];
                row[at] = share;
            }
            x[node] /= pivot;
        }
        for node in (0..x.len()).rev() {
            let shares = &weights[starts[node]..starts[node + 1]];
            x[node] += shares.iter().zip(&x[node + 1..]).map(|(share, x)| share * x).sum::<f64>();
        }
        weights.fill(0.0);
        leaks.fill(0.0);
        Ok(())
    }
}
