//! Edges in transit from a search to whatever consumes them.

use crate::Result;

/// Receives every edge between distinct points once, in any order and from any thread.
pub(crate) type Sink<'a> = &'a (dyn Fn(Edges) -> Result<()> + Sync);

/// A batch of undirected edges, grouped by one end.
///
/// An edge from a point to itself says that the point's copies are joined to each other.
#[derive(Debug, Default)]
pub(crate) struct Edges {
    /// Each point, with the position in `others` at which its run ends.
    runs: Vec<(u32, u32)>,
    others: Vec<u32>,
}

impl Edges {
    /// Adds an edge from `point` to each of `others`.
    #[inline(always)]
    pub fn extend(&mut self, point: usize, others: impl IntoIterator<Item = u32>) {
        let start = self.others.len();
        self.others.extend(others);
        if self.others.len() > start {
            self.runs.push((point as u32, self.others.len() as u32));
        }
    }

    pub fn len(&self) -> usize {
        self.others.len()
    }

    /// Each point with the other ends of its edges.
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = (usize, &[u32])> {
        let mut start = 0;
        self.runs.iter().map(move |&(point, end)| {
            let others = &self.others[start..end as usize];
            start = end as usize;
            (point as usize, others)
        })
    }

    /// Visits each edge from both ends, and an edge from a point to itself once.
    #[inline(always)]
    pub fn for_each_direction(&self, mut visit: impl FnMut(usize, usize)) {
        for (point, others) in self.runs() {
            for &other in others {
                visit(point, other as usize);
                if other as usize != point {
                    visit(other as usize, point);
                }
            }
        }
    }

    /// Whether `point`'s run holds `other`. The runs, and each run, must be in order.
    pub fn contains(&self, point: usize, other: usize) -> bool {
        self.runs
            .binary_search_by_key(&(point as u32), |run| run.0)
            .is_ok_and(|at| {
                let start = at.checked_sub(1).map_or(0, |before| self.runs[before].1);
                self.others[start as usize..self.runs[at].1 as usize]
                    .binary_search(&(other as u32))
                    .is_ok()
            })
    }

    pub fn shrink_to_fit(&mut self) {
        self.others.shrink_to_fit();
    }
}
