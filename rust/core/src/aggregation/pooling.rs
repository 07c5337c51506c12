//! The products `D * matrix * L` that merge states, for a membership `L` and a dilation `D`.

use crate::error::Result;
use crate::linalg::vector;
use crate::model::{Emission, Rows, SparseRows};
use crate::parallel::Job;

/// The entries read in one thread's turn.
const PIECE_WORK: usize = 1 << 17;

pub struct Pooling {
    /// Each state's block. No move may lead to a state without one, whose number is out of range.
    blocks: Vec<u32>,
    dilation: Rows,
}

impl Pooling {
    /// The entries of the dilation are `(block, state, share)`.
    pub fn new(
        blocks: Vec<u32>,
        order: usize,
        dilation: impl Iterator<Item = (usize, u32, f64)> + Clone,
    ) -> Result<Self> {
        Ok(Self { blocks, dilation: Rows::from_entries(order, dilation.filter(|it| it.2 != 0.0))? })
    }

    /// Each block is represented by one state.
    pub fn selecting(blocks: Vec<u32>, kept: Vec<u32>) -> Self {
        let (values, starts) = (vec![1.0; kept.len()], (0..=kept.len() as u32).collect());
        Self { blocks, dilation: Rows { values, columns: kept, starts } }
    }

    /// Shares each block out by the weights; if those are zero, evenly among its `live` states.
    pub fn weighted(blocks: &[u32], order: usize, weights: &[f64], live: &[bool]) -> Result<Self> {
        let mut totals = vec![(0.0, 0.0); order];
        for ((&block, weight), &live) in blocks.iter().zip(weights).zip(live) {
            let (total, count) = &mut totals[block as usize];
            (*total, *count) = (*total + weight, *count + f64::from(live));
        }
        let entry = |(state, &block): (usize, &u32)| {
            let share = match totals[block as usize] {
                (0.0, count) => f64::from(live[state]) / count.max(1.0),
                (total, _) => weights[state] / total,
            };
            (block as usize, state as u32, share)
        };
        Self::new(blocks.to_vec(), order, blocks.iter().enumerate().map(entry))
    }

    pub fn order(&self) -> usize {
        self.dilation.view().n_rows()
    }

    fn members(&self, block: usize) -> impl Iterator<Item = (usize, f64)> {
        let (states, shares) = self.dilation.view().row(block);
        states.iter().zip(shares).map(|(&state, &share)| (state as usize, share))
    }

    /// `row * L`.
    pub fn pool(&self, row: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.order()];
        self.pool_into(&mut sums, row);
        sums
    }

    fn pool_into(&self, sums: &mut [f64], row: &[f64]) {
        for (&block, value) in self.blocks.iter().zip(row).filter(|(_, value)| **value != 0.0) {
            sums.get_mut(block as usize).into_iter().for_each(|sum| *sum += value);
        }
    }

    /// Adds row `block` of `D * matrix` to `target`.
    fn mix_into(&self, target: &mut [f64], block: usize, matrix: &[f64]) {
        for (state, share) in self.members(block) {
            vector::add_scaled(target, share, &matrix[state * target.len()..]);
        }
    }

    /// `D * matrix`, row-major.
    pub fn mix_rows(&self, job: &Job, matrix: &[f64]) -> Result<Vec<f64>> {
        let width = matrix.len() / self.blocks.len();
        let mut mixed = vec![0.0; self.order() * width];
        job.for_each(mixed.chunks_mut(width.max(1)).enumerate(), |(block, target)| {
            self.mix_into(target, block, matrix);
            Ok(())
        })?;
        Ok(mixed)
    }

    /// `D * emission`, over `m` symbols.
    pub fn emission(&self, job: &Job, emission: Emission, m: usize) -> Result<Vec<f64>> {
        let labels = match emission {
            Emission::Dense(laws) => return self.mix_rows(job, laws),
            Emission::Labels(labels) => labels,
        };
        let mut laws = vec![0.0; self.order() * m];
        let add = |block, state: usize, share| laws[block * m + labels[state] as usize] += share;
        self.dilation.view().for_each(add);
        Ok(laws)
    }

    /// `D * layer * L`, for each of the square matrices in `layers`.
    pub fn layers(&self, job: &Job, layers: &[f64]) -> Result<Vec<f64>> {
        let (n, k) = (self.blocks.len(), self.order());
        let mut merged = vec![0.0; layers.len() / (n * n) * k * k];
        let rows = (PIECE_WORK * k).div_ceil(n * n);
        job.for_each(merged.chunks_mut(rows * k).enumerate(), |(piece, targets)| {
            let mut mixed = vec![0.0; n];
            for (row, sums) in (piece * rows..).zip(targets.chunks_exact_mut(k)) {
                mixed.fill(0.0);
                self.mix_into(&mut mixed, row % k, &layers[row / k * n * n..]);
                self.pool_into(sums, &mixed);
            }
            Ok(())
        })?;
        Ok(merged)
    }

    /// `D * matrix * L`, without its zeros.
    pub fn sparse(&self, job: &Job, matrix: SparseRows) -> Result<Rows> {
        let (mut merged, mut sums, mut reached) =
            (Rows::default(), vec![0.0; self.order()], vec![]);
        let most = self.dilation.columns.iter().map(|&state| matrix.row(state as usize).0.len());
        merged.reserve(most.sum::<usize>().min(self.order().pow(2)));
        for block in 0..self.order() {
            job.check()?;
            for (state, share) in self.members(block) {
                let (targets, weights) = matrix.row(state);
                for (&target, &weight) in targets.iter().zip(weights) {
                    let to = self.blocks[target as usize];
                    if sums[to as usize] == 0.0 {
                        reached.push(to);
                    }
                    sums[to as usize] += share * weight;
                }
            }
            reached.sort_unstable();
            for &to in &reached {
                match std::mem::take(&mut sums[to as usize]) {
                    0.0 => {}
                    sum => merged.push(to, sum),
                }
            }
            reached.clear();
            merged.end_row()?;
        }
        Ok(merged)
    }
}

/// What to divide a law by, so that the rounding of a long sum does not stay in its total.
fn divisor(total: f64) -> Option<f64> {
    (total > 0.0 && (total - 1.0).abs() > 3.0 * f64::EPSILON).then_some(total)
}

/// Rescales `order` laws. Each has a row of `width` entries in every matrix of `layers`.
pub fn rescale_laws(layers: &mut [f64], order: usize, width: usize) {
    let mut totals = vec![Vec::new(); order];
    for (at, row) in layers.chunks(width).enumerate() {
        totals[at % order].push(vector::sum(row));
    }
    let divisors = Vec::from_iter(totals.iter().map(|parts| divisor(vector::sum(parts))));
    for (row, divisor) in layers.chunks_mut(width).zip(divisors.iter().cycle()) {
        divisor.iter().for_each(|total| row.iter_mut().for_each(|entry| *entry /= total));
    }
}

/// As [`rescale_laws`], for the rows of a sparse matrix.
pub fn rescale_sparse_laws(rows: &mut Rows) {
    for ends in rows.starts.windows(2) {
        let row = &mut rows.values[ends[0] as usize..ends[1] as usize];
        if let Some(total) = divisor(row.iter().sum()) {
            row.iter_mut().for_each(|entry| *entry /= total);
        }
    }
}
