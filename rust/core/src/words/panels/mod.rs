//! A matrix packed for products with a few row vectors.
//!
//! Its columns are cut into strips, a cache line wide. Neighbouring strips form a panel, which
//! keeps only its non-zero rows, so one kernel serves dense, banded, triangular and sparse matrices.

mod product;

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice};

use crate::error::Result;
use crate::model::{Emission, SparseRows, Transition};
use crate::parallel::Job;

pub const LINE: usize = 8;
const MAX_PANEL_LINES: usize = 4;
/// No panel straddles a multiple of this many columns.
pub const PANEL_WIDTH: usize = MAX_PANEL_LINES * LINE;

/// A cache line of numbers. Vectors are padded with zeros to whole lines.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f64; LINE]);

pub fn zero_lines(numbers: usize) -> Vec<Line> {
    vec![Line::default(); numbers.div_ceil(LINE)]
}

#[derive(Debug, Clone)]
struct Panel {
    strips: Range<usize>,
    /// Where its rows are listed. A row's place in this list is its *slot*.
    rows: Range<usize>,
    /// Where its values start: one strip after another, each with a line for every slot.
    values: usize,
}

impl Panel {
    #[inline(always)]
    fn start_of(&self, strip: usize) -> usize {
        self.values + (strip - self.strips.start) * self.rows.len()
    }
}

#[derive(Debug, Clone)]
struct Strip {
    panel: usize,
    /// It is zero outside these slots.
    slots: Range<usize>,
}

#[derive(Debug)]
pub struct Panels {
    n_rows: usize,
    n_columns: usize,
    panels: Vec<Panel>,
    strips: Vec<Strip>,
    /// Each panel's non-zero rows, ascending; all are below `n_rows`.
    rows: Vec<u32>,
    values: Vec<Line>,
}

/// A matrix that can be packed.
trait Source {
    /// Calls `visit` with a column, and the row's entries from there on, which lie in one strip.
    fn row(&self, index: usize, visit: impl FnMut(usize, &[f64]));
}

/// The rows of a dense matrix, and their length.
impl Source for (&[f64], usize) {
    #[inline(always)]
    fn row(&self, index: usize, mut visit: impl FnMut(usize, &[f64])) {
        let (lines, rest) = self.0[index * self.1..][..self.1].as_chunks::<LINE>();
        let is_held = |run: &[f64]| run.iter().any(|&entry| entry != 0.0);
        for (strip, line) in lines.iter().enumerate().filter(|(_, line)| is_held(*line)) {
            visit(strip * LINE, line);
        }
        if is_held(rest) {
            visit(lines.len() * LINE, rest);
        }
    }
}

impl Source for SparseRows<'_> {
    fn row(&self, index: usize, mut visit: impl FnMut(usize, &[f64])) {
        let (columns, values) = SparseRows::row(self, index);
        columns.iter().zip(values).for_each(|(&to, &entry)| visit(to as usize, &[entry]));
    }
}

/// The column of the 1 in each row.
impl Source for &[u32] {
    fn row(&self, index: usize, mut visit: impl FnMut(usize, &[f64])) {
        visit(self[index] as usize, &[1.0]);
    }
}

impl Panels {
    /// Packs a row-major matrix.
    pub fn dense(job: &Job, entries: &[f64], n_columns: usize) -> Result<Self> {
        Self::new(job, entries.len() / n_columns, n_columns, (entries, n_columns))
    }

    pub fn of_transition(job: &Job, transition: Transition, n: usize) -> Result<Self> {
        match transition {
            Transition::Dense(entries) => Self::dense(job, entries, n),
            Transition::Sparse(rows) => Self::new(job, n, n, rows),
        }
    }

    pub fn of_emission(job: &Job, emission: Emission, m: usize) -> Result<Self> {
        match emission {
            Emission::Dense(entries) => Self::dense(job, entries, m),
            Emission::Labels(labels) => Self::new(job, labels.len(), m, labels),
        }
    }

    fn new(job: &Job, n_rows: usize, n_columns: usize, source: impl Source) -> Result<Self> {
        let panels = lay_out(job, n_rows, n_columns.div_ceil(LINE), &source)?;
        let last = &panels[panels.len() - 1];
        let mut rows = vec![0; last.rows.end];
        let mut values = vec![Line::default(); last.start_of(last.strips.end)];
        let mut strips: Vec<Strip> = (panels.iter().enumerate())
            .flat_map(|(panel, it)| it.strips.clone().map(move |_| Strip { panel, slots: 0..0 }))
            .collect();
        let mut filled = vec![RowCount::default(); panels.len()];
        for index in 0..n_rows {
            job.check()?;
            source.row(
                index,
                #[inline(always)]
                |column, run| {
                    let Strip { panel, slots } = &mut strips[column / LINE];
                    let (slot, panel) = (filled[*panel].see(index) - 1, &panels[*panel]);
                    *slots = if slots.end == 0 { slot } else { slots.start }..slot + 1;
                    rows[panel.rows.start + slot] = index as u32;
                    let Line(line) = &mut values[panel.start_of(column / LINE) + slot];
                    line[column % LINE..][..run.len()].copy_from_slice(run);
                },
            );
        }
        Ok(Self { n_rows, n_columns, panels, strips, rows, values })
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// The entries in some order, among zeros.
    pub fn entries(&self) -> &[f64] {
        cast_slice(&self.values)
    }

    /// The multiplications in a product with one vector.
    pub fn cost(&self) -> usize {
        LINE * (self.values.len() + self.panels.len())
    }

    /// The rows in which a strip may be non-zero, and its line in each.
    #[inline(always)]
    fn strip(&self, index: usize) -> (&[u32], &[Line]) {
        let Strip { panel, slots } = &self.strips[index];
        let panel = &self.panels[*panel];
        let (rows, lines) = (&self.rows[panel.rows.start..], &self.values[panel.start_of(index)..]);
        (&rows[slots.clone()], &lines[slots.clone()])
    }

    /// One entry of the product with a vector.
    #[inline(always)]
    pub fn column_product(&self, input: &[f64], column: usize) -> f64 {
        let (rows, lines) = self.strip(column / LINE);
        rows.iter().zip(lines).map(|(&row, line)| input[row as usize] * line.0[column % LINE]).sum()
    }

    /// The sum of each row, as a padded vector.
    pub fn row_sums(&self) -> Vec<Line> {
        let mut sums = zero_lines(self.n_rows);
        for (rows, lines) in (0..self.strips.len()).map(|index| self.strip(index)) {
            for (&row, Line(line)) in rows.iter().zip(lines) {
                sums[row as usize / LINE].0[row as usize % LINE] += line.iter().sum::<f64>();
            }
        }
        sums
    }
}

/// Counts distinct rows, which come in order.
#[derive(Debug, Clone, Copy, Default)]
struct RowCount {
    count: usize,
    end: usize,
}

impl RowCount {
    fn see(&mut self, row: usize) -> usize {
        self.count += usize::from(self.end <= row);
        self.end = row + 1;
        self.count
    }
}

/// Joins neighbouring strips into one panel wherever they mostly share their non-zero rows.
fn lay_out(job: &Job, n_rows: usize, n_strips: usize, source: &impl Source) -> Result<Vec<Panel>> {
    let mut in_strip = vec![RowCount::default(); n_strips];
    let mut in_group = vec![RowCount::default(); n_strips.div_ceil(MAX_PANEL_LINES)];
    for index in 0..n_rows {
        job.check()?;
        source.row(index, |column, _| {
            in_strip[column / LINE].see(index);
            in_group[column / PANEL_WIDTH].see(index);
        });
    }
    let mut panels: Vec<Panel> = Vec::new();
    let mut add = |n_strips: usize, n_rows: usize| {
        let ends = |last: &Panel| (last.strips.end, last.rows.end, last.start_of(last.strips.end));
        let (strip, row, values) = panels.last().map_or((0, 0, 0), ends);
        panels.push(Panel { strips: strip..strip + n_strips, rows: row..row + n_rows, values });
    };
    for (strips, group) in in_strip.chunks(MAX_PANEL_LINES).zip(in_group) {
        if group.count * strips.len() <= 2 * strips.iter().map(|strip| strip.count).sum::<usize>() {
            add(strips.len(), group.count);
        } else {
            strips.iter().for_each(|strip| add(1, strip.count));
        }
    }
    Ok(panels)
}
