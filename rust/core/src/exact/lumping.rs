//! The coarsest strong lumping, by partition refinement (Valmari and Franceschinis, 2010).

use super::arrivals::{Arrivals, unpacked};
use super::refinement::Partition;
use crate::error::Result;
use crate::model::{Emission, Model, Operators, Transition};
use crate::parallel::Job;

/// So many columns of a few entries stay in the nearest cache.
const TARGETS_AT_ONCE: usize = 128;
const FEWEST_GATHERED: usize = 6;

/// Each state's block, numbered in order of first appearance, and each block's first state.
///
/// States share a block if they end, emit and move into each block with weights that differ by at
/// most `tol` of the larger.
pub fn coarsest(job: &Job, model: &Model, tol: f64) -> Result<(Vec<i64>, Vec<i64>)> {
    let n = model.n_states;
    let mut partition = by_outputs(job, model, tol)?;
    if partition.is_discrete() {
        return Ok(partition.numbered());
    }
    let matrices: Vec<Transition> = match model.operators {
        Operators::Dense(values) => values.chunks(n * n).map(Transition::Dense).collect(),
        Operators::Factored(transition, _) => vec![transition],
    };
    let arrivals = job.map(matrices, |matrix| Arrivals::new(job, matrix, n))?;
    let (least, imbalance) = (least_weight(model), arrivals[0].imbalance);
    let (mut splitter, mut buffer) = (Vec::new(), Vec::new());
    loop {
        while !partition.is_discrete() && partition.next_splitter(&mut splitter) {
            for arrivals in &arrivals {
                for targets in splitter.chunks(TARGETS_AT_ONCE) {
                    job.check()?;
                    if targets.len() < FEWEST_GATHERED {
                        for &target in targets {
                            partition.add(arrivals.at(target).iter().copied().map(unpacked));
                        }
                    } else {
                        let entries = arrivals.gathered(targets, &mut buffer);
                        partition.add(entries.iter().copied().map(unpacked));
                    }
                }
                partition.split(tol);
            }
        }
        // The weights into a block that was passed over follow from the others by subtraction.
        // Where that could lose a rare transition, the block has to serve too.
        let doubt = (partition.spread.max(imbalance) + f64::EPSILON) * (n as f64).log2();
        if partition.is_discrete() || doubt < tol * least || !partition.recall_passed_over() {
            return Ok(partition.numbered());
        }
    }
}

/// As `coarsest`, for the states whose rows of `matrix` agree entry by entry.
pub fn equal_rows(
    job: &Job,
    matrix: Transition,
    n: usize,
    tol: f64,
) -> Result<(Vec<i64>, Vec<i64>)> {
    let (arrivals, mut partition) = (Arrivals::new(job, matrix, n)?, Partition::new(&vec![0; n]));
    for target in 0..n as u32 {
        job.check()?;
        if !partition.is_discrete() {
            partition.add(arrivals.at(target).iter().copied().map(unpacked));
            partition.split(tol);
        }
    }
    Ok(partition.numbered())
}

/// The states grouped by what they emit, or by their final weights.
fn by_outputs(job: &Job, model: &Model, tol: f64) -> Result<Partition> {
    let (columns, m) = match model.operators {
        Operators::Factored(_, Emission::Labels(labels)) => return Ok(Partition::new(labels)),
        Operators::Factored(_, Emission::Dense(values)) => (values, model.n_symbols),
        Operators::Dense(_) => (model.terminal, 1),
    };
    let mut partition = Partition::new(&vec![0; model.n_states]);
    for symbol in 0..m {
        job.check()?;
        if !partition.is_discrete() {
            partition.add((0..model.n_states).map(|at| (at as u32, columns[at * m + symbol])));
            partition.split(tol);
        }
    }
    Ok(partition)
}

/// The least transition of a sparse model; else no promise.
fn least_weight(model: &Model) -> f64 {
    let Operators::Factored(Transition::Sparse(rows), _) = model.operators else { return 0.0 };
    // The upper halves of the bits err on the low side, and their minimum vectorises.
    let upper = rows.values.iter().map(|weight| (weight.to_bits() >> 32) as i32).min();
    f64::from_bits((upper.unwrap_or(0) as u64) << 32)
}
