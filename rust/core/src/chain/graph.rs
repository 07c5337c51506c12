//! Which states can reach which. A graph is a matrix, read as its non-zero entries.

use crate::error::Result;
use crate::model::Transition;
use crate::parallel::Job;

pub const UNREACHED: u32 = u32::MAX;

/// The fewest steps to each state from one of `starts`, and the states reached, nearest first.
pub fn distances(
    job: &Job,
    graph: Transition,
    n: usize,
    starts: impl IntoIterator<Item = usize>,
) -> Result<(Vec<u32>, Vec<usize>)> {
    let (mut steps, mut reached) = (vec![UNREACHED; n], Vec::from_iter(starts));
    reached.iter().for_each(|&start| steps[start] = 0);
    let mut done = 0;
    while done < reached.len() && reached.len() < n {
        job.check()?;
        let from = reached[done];
        graph.for_each_in_row(n, from, |to, weight| {
            if steps[to] == UNREACHED && weight != 0.0 {
                steps[to] = steps[from] + 1;
                reached.push(to);
            }
        });
        done += 1;
    }
    Ok((steps, reached))
}

/// Each state's strongly connected component, by Gabow's path-based search.
pub fn components(job: &Job, graph: Transition, n: usize) -> Result<Vec<u32>> {
    const PLACED: u32 = UNREACHED - 1;
    // `open` holds the states without a component, and `roots` the places where one may start.
    let (mut open, mut roots, mut path) = (Vec::new(), Vec::new(), Vec::new());
    let (mut places, mut numbers, mut count) = (vec![UNREACHED; n], vec![0; n], 0);
    for start in 0..n {
        path.extend((places[start] == UNREACHED).then_some((start, 0)));
        while let Some((state, done)) = path.pop() {
            job.check()?;
            if done == 0 {
                places[state] = open.len() as u32;
                roots.push(places[state]);
                open.push(state);
            }
            let (columns, weights) = graph.stored_row(n, state);
            let mut earliest = PLACED;
            let deeper = (done..weights.len()).filter(|&at| weights[at] != 0.0).find_map(|at| {
                let to = columns.map_or(at, |columns| columns[at] as usize);
                earliest = earliest.min(places[to]);
                (places[to] == UNREACHED).then_some([(state, at + 1), (to, 0)])
            });
            while roots.pop_if(|root| *root > earliest).is_some() {}
            if let Some(steps) = deeper {
                path.extend(steps);
            } else if let Some(root) = roots.pop_if(|root| *root == places[state]) {
                for member in open.drain(root as usize..) {
                    (places[member], numbers[member]) = (PLACED, count);
                }
                count += 1;
            }
        }
    }
    Ok(numbers)
}
