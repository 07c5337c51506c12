//! A word model, borrowed from its owner's row-major arrays.

use crate::error::{Error, Result};
use crate::linalg::View;

/// A matrix in compressed rows, with the columns of each row ascending.
#[derive(Debug, Clone, Copy)]
pub struct SparseRows<'a> {
    pub values: &'a [f64],
    pub columns: &'a [u32],
    /// Row `i` is the range `starts[i]..starts[i + 1]`.
    pub starts: &'a [u32],
}

impl<'a> SparseRows<'a> {
    #[inline]
    pub fn row(&self, index: usize) -> (&'a [u32], &'a [f64]) {
        let range = self.starts[index] as usize..self.starts[index + 1] as usize;
        (&self.columns[range.clone()], &self.values[range])
    }

    pub fn n_rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// Calls `visit(row, column, value)` on the entries, in the order in which they are stored.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for index in 0..self.n_rows() {
            let (columns, values) = self.row(index);
            columns.iter().zip(values).for_each(|(&at, &value)| visit(index, at as usize, value));
        }
    }
}

/// [`SparseRows`] that own their arrays.
#[derive(Debug, Clone)]
pub struct Rows {
    pub values: Vec<f64>,
    pub columns: Vec<u32>,
    pub starts: Vec<u32>,
}

impl Default for Rows {
    fn default() -> Self {
        Self { values: Vec::new(), columns: Vec::new(), starts: vec![0] }
    }
}

impl Rows {
    /// From entries `(row, column, value)`, which keep their order within each row.
    pub fn from_entries(
        n_rows: usize,
        entries: impl Iterator<Item = (usize, u32, f64)> + Clone,
    ) -> Result<Self> {
        let mut next = vec![0; n_rows + 1];
        entries.clone().for_each(|(row, ..)| next[row + 1] += 1);
        (0..n_rows).for_each(|row| next[row + 1] += next[row]);
        let starts = next.iter().map(|&start| position(start)).collect::<Result<_>>()?;
        let (mut values, mut columns) = (vec![0.0; next[n_rows]], vec![0; next[n_rows]]);
        entries.for_each(|(row, column, value)| {
            (columns[next[row]], values[next[row]]) = (column, value);
            next[row] += 1;
        });
        Ok(Self { values, columns, starts })
    }

    pub fn reserve(&mut self, entries: usize) {
        self.values.reserve(entries);
        self.columns.reserve(entries);
    }

    #[inline]
    pub fn push(&mut self, column: u32, value: f64) {
        self.columns.push(column);
        self.values.push(value);
    }

    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        position(self.values.len()).map(|end| self.starts.push(end))
    }

    pub fn view(&self) -> SparseRows<'_> {
        SparseRows { values: &self.values, columns: &self.columns, starts: &self.starts }
    }
}

#[inline]
fn position(entries: usize) -> Result<u32> {
    let text = || format!("a sparse matrix has {entries} entries; the limit is {}", u32::MAX);
    entries.try_into().map_err(|_| Error::TooLarge(text()))
}

/// The matrix `P[from, to]`.
#[derive(Debug, Clone, Copy)]
pub enum Transition<'a> {
    Dense(&'a [f64]),
    Sparse(SparseRows<'a>),
}

impl<'a> Transition<'a> {
    /// Every number that is stored.
    pub fn entries(&self) -> &'a [f64] {
        match self {
            Self::Dense(values) => values,
            Self::Sparse(rows) => rows.values,
        }
    }

    /// The non-zero entries, by rows or `by_columns`.
    pub fn compressed(&self, n: usize, by_columns: bool) -> Result<Rows> {
        let mut entries = Vec::new();
        for from in 0..n {
            self.for_each_in_row(n, from, |to, value| {
                let (row, column) = if by_columns { (to, from) } else { (from, to) };
                entries.push((row, column as u32, value));
            });
        }
        Rows::from_entries(n, entries.into_iter())
    }

    /// The numbers stored for one of the `n` rows, after their columns if it is sparse.
    #[inline(always)]
    pub fn stored_row(&self, n: usize, from: usize) -> (Option<&'a [u32]>, &'a [f64]) {
        match self {
            Self::Dense(values) => (None, &values[from * n..][..n]),
            Self::Sparse(rows) => (Some(rows.row(from).0), rows.row(from).1),
        }
    }

    /// Calls `visit(to, probability)` on the non-zero entries of one of the `n` rows.
    #[inline(always)]
    pub fn for_each_in_row(&self, n: usize, from: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(values) => for_each_nonzero(&values[from * n..][..n], visit),
            Self::Sparse(rows) => {
                let (columns, values) = rows.row(from);
                for (&to, &value) in columns.iter().zip(values) {
                    visit(to as usize, value);
                }
            }
        }
    }
}

/// The matrix `O[state, symbol]`.
#[derive(Debug, Clone, Copy)]
pub enum Emission<'a> {
    Dense(&'a [f64]),
    /// The one symbol that each state emits.
    Labels(&'a [u32]),
}

impl Emission<'_> {
    /// Calls `visit(symbol, probability)` on the non-zero entries of a row of `m` symbols.
    #[inline(always)]
    pub fn for_each_in_row(&self, m: usize, state: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(values) => for_each_nonzero(&values[state * m..][..m], visit),
            Self::Labels(labels) => visit(labels[state] as usize, 1.0),
        }
    }

    #[inline(always)]
    pub fn get(&self, m: usize, state: usize, symbol: usize) -> f64 {
        match self {
            Self::Dense(values) => values[state * m + symbol],
            Self::Labels(labels) => f64::from(labels[state] as usize == symbol),
        }
    }
}

/// How the operators `A[y]` are stored.
#[derive(Debug, Clone, Copy)]
pub enum Operators<'a> {
    /// `A[y][from, to]`, one matrix after another.
    Dense(&'a [f64]),
    /// `A[y] = diag(O[:, y]) P`.
    Factored(Transition<'a>, Emission<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct Model<'a> {
    pub n_states: usize,
    pub n_symbols: usize,
    pub initial: &'a [f64],
    pub operators: Operators<'a>,
    /// The vector that ends every word; all ones for a probabilistic model.
    pub terminal: &'a [f64],
}

impl Model<'_> {
    /// Calls `visit(to, value)` on the non-zero entries of row `from` of `A[symbol]`.
    #[inline(always)]
    pub fn for_each_in_row(&self, symbol: usize, from: usize, mut visit: impl FnMut(usize, f64)) {
        let n = self.n_states;
        match self.operators {
            Operators::Dense(values) => {
                for_each_nonzero(&values[(symbol * n + from) * n..][..n], visit);
            }
            Operators::Factored(transition, emission) => {
                let emitted = emission.get(self.n_symbols, from, symbol);
                if emitted != 0.0 {
                    transition.for_each_in_row(n, from, |to, value| visit(to, emitted * value));
                }
            }
        }
    }
}

/// Views a row-major array as a matrix with `columns` columns.
pub fn rows_of(values: &[f64], columns: usize) -> View<'_> {
    View::from_row_major_slice(values, values.len() / columns, columns)
}

#[inline(always)]
fn for_each_nonzero(row: &[f64], mut visit: impl FnMut(usize, f64)) {
    for (index, &value) in row.iter().enumerate() {
        if value != 0.0 {
            visit(index, value);
        }
    }
}
