//! Which words of one length the search for a witness goes on with.

use super::pair::Prefix;

#[derive(Clone)]
pub struct Word {
    /// The position in the search's spellings of all but its last symbol, and that symbol.
    pub spelling: Option<(usize, usize)>,
    pub prefix: Prefix,
    pub is_independent: bool,
}

/// The words of one length that will be extended.
#[derive(Default)]
pub struct Level {
    width: usize,
    pub independent: Vec<Word>,
    /// Each with the state whose record it most nearly beats, and by how much.
    promising: Vec<(usize, f64, Word)>,
    different: Vec<Word>,
}

impl Level {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// Keeps a dependent word if it is among the best; `promise` is as in `promising`.
    pub fn consider(&mut self, word: Word, promise: Option<(usize, f64)>) {
        let mut others = [Some(word), None];
        if let Some((state, gain)) = promise {
            let rival = self.promising.iter().position(|rival| rival.0 == state).or_else(|| {
                let by_gain =
                    |&a: &usize, &b: &usize| self.promising[a].1.total_cmp(&self.promising[b].1);
                (0..self.promising.len())
                    .min_by(by_gain)
                    .filter(|_| self.promising.len() >= 2 * self.width)
            });
            if rival.is_none_or(|at| gain > self.promising[at].1) {
                others[1] = rival.map(|at| self.promising.swap_remove(at).2);
                self.promising.extend(others[0].take().map(|word| (state, gain, word)));
            }
        }
        self.different.extend(others.into_iter().flatten());
        if self.different.len() > 2 * self.width {
            self.keep_most_different();
        }
    }

    fn keep_most_different(&mut self) {
        self.different.sort_by(|a, b| b.prefix.difference.total_cmp(&a.prefix.difference));
        self.different.truncate(self.width);
    }

    pub fn take(&mut self) -> Vec<Word> {
        self.keep_most_different();
        let mut words = std::mem::take(&mut self.independent);
        words.extend(self.promising.drain(..).map(|promising| promising.2));
        words.append(&mut self.different);
        words
    }
}
