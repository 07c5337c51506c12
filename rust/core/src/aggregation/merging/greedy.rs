//! Merges the pair of blocks that loses least, again and again.
//!
//! Keeping the cost of every pair takes cubic time, so it is done for the last [`ALL_PAIRS`]
//! blocks only, or for fewer if their rows are very long. Until then the pair comes from a short
//! list of likely partners for each block. The loss that is recorded is exact either way.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::candidates::likely_pairs;
use super::entropy::ColumnPair;
use super::joint::Joint;
use super::tree::{Merge, MergeTree};
use crate::error::Result;
use crate::parallel::Job;

const ALL_PAIRS: usize = 256;
const FEWEST_ALL_PAIRS: usize = 64;
/// The logarithms that the costs of all pairs may take for symbols.
const ALL_PAIRS_WORK: usize = 200_000_000;

/// A listed pair is merged if it costs at most this many times the next one. Without slack, the
/// many partners of one block would all be priced again after each of its merges.
const SLACK: f64 = 1.05;

/// The whole merge tree. It does not depend on the number of threads.
pub fn merge_greedily(job: &Job, joint: &Joint) -> Result<MergeTree> {
    merge_without_copy(job, joint.clone())
}

/// As [`merge_greedily`], in half the memory.
pub fn merge_without_copy(job: &Job, joint: Joint) -> Result<MergeTree> {
    let n = joint.n_states();
    job.begin(n as u64);
    let symbols = joint.blocks.iter().map(|block| block.emitted.stored()).sum::<usize>() / n;
    let all_pairs =
        (2 * ALL_PAIRS_WORK / symbols.max(1)).isqrt().clamp(FEWEST_ALL_PAIRS, ALL_PAIRS);
    let nodes = (0..n).map(Some).collect();
    let mut merger = Merger { job, joint, nodes, n, merges: Vec::new() };
    while merger.remaining() > all_pairs {
        merger.merge_likely_pairs((merger.remaining() * 3 / 5).max(all_pairs))?;
        merger.compact()?;
    }
    while merger.remaining() > 1 {
        merger.merge_all_pairs()?;
    }
    Ok(MergeTree { merges: merger.merges })
}

struct Merger<'a> {
    job: &'a Job,
    joint: Joint,
    /// The tree's node in each block of `joint`; none once the block has been merged away.
    nodes: Vec<Option<usize>>,
    n: usize,
    merges: Vec<Merge>,
}

impl Merger<'_> {
    fn remaining(&self) -> usize {
        self.n - self.merges.len()
    }

    fn live(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&block| self.nodes[block].is_some()).collect()
    }

    fn merge(&mut self, kept: usize, gone: usize, cost: f64) {
        let made = self.n + self.merges.len();
        let children = [self.nodes[kept].replace(made), self.nodes[gone].take()];
        let [a, b] = children.map(|node| node.expect("only live blocks are merged"));
        self.merges.push(Merge { left: a.min(b), right: a.max(b), loss: cost.max(0.0) });
        self.joint.merge(kept, gone);
        self.job.advance(1);
    }

    /// Drops the empty blocks, which narrows every row.
    fn compact(&mut self) -> Result<()> {
        let mut places = vec![0; self.nodes.len()];
        self.live().into_iter().zip(0..).for_each(|(block, place)| places[block] = place);
        self.joint = self.joint.aggregated(self.job, &places, self.remaining())?;
        self.nodes.retain(Option::is_some);
        Ok(())
    }

    /// Merges among the likely pairs until `target` blocks remain, or the pairs run out.
    fn merge_likely_pairs(&mut self, target: usize) -> Result<()> {
        // Floats that are not negative order as their bits do.
        let entry = |cost: f64, a: usize, b: usize| Reverse((cost.max(0.0).abs().to_bits(), a, b));
        let pairs = likely_pairs(self.job, &self.joint)?;
        let price = |&(a, b): &(usize, usize)| entry(self.joint.cost(a, b), a, b);
        let priced =
            self.job.map(pairs.chunks(64), |pairs| Ok(Vec::from_iter(pairs.iter().map(price))));
        let mut queue = BinaryHeap::from(priced?.concat());
        let mut owners: Vec<usize> = (0..self.nodes.len()).collect();
        while let Some(Reverse((_, a, b))) = queue.pop().filter(|_| self.remaining() > target) {
            self.job.check()?;
            let (a, b) = (owner(&mut owners, a), owner(&mut owners, b));
            if a == b {
                continue;
            }
            let cost = self.joint.cost(a, b);
            if queue.peek().is_some_and(|next| cost > SLACK * f64::from_bits(next.0.0)) {
                queue.push(entry(cost, a, b));
                continue;
            }
            // The work of a merge follows the block that goes.
            let stored = |block: usize| self.joint.blocks[block].stored();
            let (kept, gone) = if stored(a) >= stored(b) { (a, b) } else { (b, a) };
            self.merge(kept, gone, cost);
            owners[gone] = kept;
        }
        Ok(())
    }

    /// Merges the cheapest of all pairs until half the blocks remain, or few enough for one.
    fn merge_all_pairs(&mut self) -> Result<()> {
        let (job, n) = (self.job, self.remaining());
        let target = if n > 64 { n / 2 } else { 1 };
        // `costs[i][j]`, for `j < i`; infinite where a block is gone.
        let mut costs: Vec<Vec<f64>> =
            job.map(0..n, |i| Ok((0..i).map(|j| self.joint.cost(i, j)).collect()))?;
        while self.remaining() > target {
            job.check()?;
            let (kept, gone) = cheapest(&costs);
            let columns = self.column_pairs(kept, gone);
            self.merge(kept, gone, self.joint.cost(kept, gone));
            costs[gone].clear();
            costs[gone..].iter_mut().filter_map(|row| row.get_mut(gone)).for_each(|cost| {
                *cost = f64::INFINITY;
            });
            let rows_a_piece = 20_000usize.div_ceil(n * columns.len());
            job.for_each(costs.chunks_mut(rows_a_piece), |rows| {
                for row in rows.iter_mut().filter(|row| !row.is_empty()) {
                    columns.iter().for_each(|pair| pair.update(row.len(), row));
                }
                Ok(())
            })?;
            let mut others = self.live();
            others.retain(|&other| other != kept);
            for (&other, cost) in others.iter().zip(self.joint.costs(job, kept, &others)?) {
                costs[other.max(kept)][other.min(kept)] = cost;
            }
        }
        self.compact()
    }

    /// The columns that merging `a` and `b` pools in the rows of the other blocks.
    fn column_pairs(&self, a: usize, b: usize) -> Vec<ColumnPair> {
        let (first, second) = (&self.joint.blocks[a], &self.joint.blocks[b]);
        let n = self.joint.n_states();
        let mut pairs = Vec::new();
        for (x, y) in [(&first.incoming, &second.incoming), (&first.outgoing, &second.outgoing)] {
            let (x, y) = (x.to_vec(), y.to_vec());
            pairs.extend(x.chunks(n).zip(y.chunks(n)).map(|(x, y)| ColumnPair::new(x, y)));
        }
        pairs
    }
}

/// The block that `block` has been merged into.
fn owner(owners: &mut [usize], mut block: usize) -> usize {
    while owners[block] != block {
        owners[block] = owners[owners[block]];
        block = owners[block];
    }
    block
}

/// The first pair `(j, i)` with the least `costs[i][j]`.
fn cheapest(costs: &[Vec<f64>]) -> (usize, usize) {
    let (mut least, mut pair) = (f64::INFINITY, (0, 0));
    for (i, row) in costs.iter().enumerate() {
        // A test without an early exit runs in lanes, and most rows fail it.
        if row.iter().fold(false, |found, &cost| found | (cost < least)) {
            for (j, &cost) in row.iter().enumerate() {
                if cost < least {
                    (least, pair) = (cost, (j, i));
                }
            }
        }
    }
    pair
}
