//! The search for many dimensions: panels of the squared distance matrix `D`.
//!
//! A blocker `k` of `(i, j)` has `D[i,k] + D[k,j] < D[i,j]`. However the ends share that squared
//! length between them, it is within one end's share. Each end therefore tries only its own near
//! witnesses, and a pair is an edge iff it survives from both ends.
//!
//! A panel holds the distances from all points to 32 consecutive ones. On it, each point's
//! list of nearest witnesses strikes out 32 candidates at a time (`strike`), and the pairs
//! too long for a list to settle are tried against whole blocks of points (`finish`).

mod doubles;
mod estimates;
mod finish;
mod lists;
mod mutual;
mod nearest;
mod panel;
mod precision;
mod strike;
mod witnesses;

use std::ops::Range;
use std::sync::OnceLock;

use fearless_simd::{Simd, f32x16};
use rayon::prelude::*;

use crate::rule::Rule;
use crate::runtime::execution::vectorized;
use crate::search::edges::{Edges, Sink};
use crate::simd::kernel::{push_bits, transposed};
use crate::space::Space;
use crate::{Execution, Result};
use estimates::{Estimates, Packed};
use finish::Finisher;
pub(super) use lists::Lists;
pub(super) use mutual::Mutual;
use panel::Panel;
use witnesses::Witnesses;

/// The points in a block: one vector of distances.
const BLOCK: usize = 16;

/// The columns of a panel.
const PANEL: usize = crate::space::ALIGNMENT;

/// An estimate and a point, with their share of a stride's bound and of a list's spare places.
const BYTES_PER_WITNESS: usize = 11;

/// One bit for each column of a panel.
type Word = u32;

pub(super) struct Tiles<'a> {
    space: &'a Space<'a>,
    estimates: Estimates<'a>,
    packed: Packed,
    /// For each block, a distance from its first point that holds the others.
    spreads: Vec<f32>,
    execution: &'a Execution,
}

/// The state of one search for the whole graph.
struct Sweep<'a> {
    tiles: &'a Tiles<'a>,
    rule: &'a Rule,
    /// [`Rule::reach`], computed once.
    lens_reach: f32,
    /// Where a pair's bounds are closer than this, a detour between them is an exact tie, and
    /// ties do not block. Zero if they do.
    quantum: f32,
    witnesses: Witnesses,
}

impl<'a> Tiles<'a> {
    pub fn new(space: &'a Space<'a>, execution: &'a Execution) -> Self {
        let estimates = Estimates::new(space);
        Self {
            space,
            packed: estimates.pack_all(),
            spreads: estimates.spreads(),
            estimates,
            execution,
        }
    }

    /// The estimates from each of `points` to the points of `block`. `PLAIN` ones need no check.
    #[inline(always)]
    fn tile<S: Simd, const R: usize, const PLAIN: bool>(
        &self,
        simd: S,
        points: [usize; R],
        block: usize,
    ) -> [f32x16<S>; R] {
        let (near, far) = ((&self.packed, points), (&self.packed, block));
        if PLAIN {
            self.estimates.unchecked_tile(simd, near, far)
        } else {
            self.estimates.tile(simd, near, far)
        }
    }

    /// The rough cost of a point, fitted to the crossovers in `benches/graph.rs`.
    pub fn cycles_per_point(n: usize, dimension: usize, max_neighbors: Option<usize>) -> usize {
        match max_neighbors {
            None => 6000 + n * (dimension + 24) / 7,
            Some(_) => 2000 + n * (dimension + 8) / 20,
        }
    }

    fn sweep<'s>(&'s self, rule: &'s Rule, list_length: usize) -> Result<Sweep<'s>> {
        let witnesses = Witnesses::new(self, list_length)?;
        Ok(Sweep {
            tiles: self,
            rule,
            lens_reach: rule.reach() as f32,
            quantum: if rule.is_open_ball() {
                self.estimates.quantum()
            } else {
                0.0
            },
            witnesses,
        })
    }

    /// Longer lists settle more pairs, and take longer to sort (`benches/graph.rs`, "tiles").
    fn list_length(&self, typical_degree: usize) -> usize {
        let n = self.space.len();
        let affordable = self.execution.working_memory / 2 / (BYTES_PER_WITNESS * n);
        (typical_degree / 4)
            .max(typical_degree.min(128))
            .max((n / 32).clamp(32, 64))
            .min(affordable)
            .max(1)
    }

    /// Sends each query's edges to `sink`.
    pub fn join_queries(&self, rule: &Rule, typical_degree: usize, sink: Sink) -> Result<()> {
        let (n, queries) = (self.space.len(), self.space.queries());
        // Lists take a pass over all pairs of points, which a few queries do not repay.
        let repaid = queries.len() * (typical_degree + 100) > 2 * n;
        let n_listed = if repaid { n } else { 0 };
        self.execution
            .begin(n_listed.div_ceil(PANEL) + queries.len().div_ceil(PANEL));
        let sweep = self.sweep(
            rule,
            if repaid {
                self.list_length(typical_degree)
            } else {
                0
            },
        )?;
        let firsts = queries.step_by(PANEL).par_bridge();
        firsts.try_for_each_init(Scratch::default, |scratch, first| {
            let mut words = vec![Word::MAX; n];
            sweep.screen(first, 0, &mut words, scratch)?;
            let mut edges = Edges::default();
            for lane in 0..PANEL {
                let joined = (0..).zip(&words).filter(|&(_, word)| word >> lane & 1 == 1);
                edges.extend(first + lane, joined.map(|(point, _)| point));
            }
            sink(edges)
        })
    }

    /// Sends every edge to `sink`.
    pub fn edges(&self, rule: &Rule, typical_degree: usize, sink: Sink) -> Result<()> {
        let (n, half_memory) = (self.space.len(), self.execution.working_memory / 2);

        // Two slabs at a time hold a bit for each pair from each end.
        let n_panels = n.div_ceil(PANEL);
        let n_slabs = n_panels.div_ceil(((4 * half_memory).isqrt() / PANEL).max(1));
        let slab = |index: usize| index * n_panels / n_slabs..(index + 1) * n_panels / n_slabs;
        // The lists are in the same stage, so that its first seconds foretell the whole search.
        self.execution.begin((1 + n_slabs) * n_panels);
        let sweep = self.sweep(rule, self.list_length(typical_degree))?;
        for first in 0..n_slabs {
            for second in first..n_slabs {
                sweep.between(slab(first), slab(second), sink)?;
            }
        }
        Ok(())
    }
}

type Scratch = (Panel, Finisher);

impl Sweep<'_> {
    /// Clears the blocked pairs between the panel at `first` and the points from `first_row` on.
    fn screen(
        &self,
        first: usize,
        first_row: usize,
        words: &mut [Word],
        scratch: &mut Scratch,
    ) -> Result<()> {
        let Tiles {
            space, estimates, ..
        } = self.tiles;
        if space.dimension() > 0 && !estimates.precision.is_checked() {
            self.screen_with::<true>(first, first_row, words, scratch)
        } else {
            self.screen_with::<false>(first, first_row, words, scratch)
        }
    }

    /// `PLAIN` estimates are neither checked nor saturated, which spares the hot loops both tests.
    fn screen_with<const PLAIN: bool>(
        &self,
        first: usize,
        first_row: usize,
        words: &mut [Word],
        (panel, finisher): &mut Scratch,
    ) -> Result<()> {
        let execution = self.tiles.execution;
        panel.fill(self.tiles, first);
        finisher.clear();
        vectorized!(execution, simd => {
            self.strike::<_, PLAIN>(simd, panel, first_row, words, finisher)
        })?;
        vectorized!(execution, simd => {
            finisher.finish::<_, PLAIN>(simd, self, panel, first_row, words)
        })?;
        execution.progress.advance(1)
    }

    /// Sends the edges between two ranges of panels, which are equal or disjoint.
    fn between(&self, first: Range<usize>, second: Range<usize>, sink: Sink) -> Result<()> {
        let execution = self.tiles.execution;
        let facing = |panel: usize| {
            if first.contains(&panel) {
                &second
            } else {
                &first
            }
        };
        // For each panel, a word for each point of the slab that faces it.
        let survivors: Vec<OnceLock<Vec<Word>>> =
            (0..second.end).map(|_| OnceLock::new()).collect();
        let seen_from = |panel: usize, other: usize| {
            let words = survivors[panel].get()?.as_chunks::<PANEL>().0;
            Some(words[other - facing(panel).start])
        };

        let panels = first
            .clone()
            .chain(second.clone().filter(|panel| !first.contains(panel)));
        panels
            .par_bridge()
            .try_for_each_init(Scratch::default, |scratch, index| {
                // What the other end has already struck out need not be tried again.
                let start = |other| seen_from(other, index).map_or([Word::MAX; PANEL], transposed);
                let mut words = facing(index)
                    .clone()
                    .map(start)
                    .collect::<Vec<_>>()
                    .into_flattened();
                self.screen(
                    index * PANEL,
                    facing(index).start * PANEL,
                    &mut words,
                    scratch,
                )?;
                survivors[index].get_or_init(|| words);
                Ok(())
            })?;

        first.clone().into_par_iter().try_for_each(|panel| {
            let later = panel.max(second.start)..second.end;
            let both_ends = later.clone().filter_map(|other| {
                let (mine, theirs) = (
                    transposed(seen_from(panel, other)?),
                    seen_from(other, panel)?,
                );
                Some(std::array::from_fn(|lane| mine[lane] & theirs[lane]))
            });
            let both_ends: Vec<[Word; PANEL]> = both_ends.collect();
            let mut edges = Edges::default();
            let mut others = Vec::new();
            for lane in 0..PANEL {
                let point = panel * PANEL + lane;
                vectorized!(execution, _ => for (other, words) in later.clone().zip(&both_ends) {
                    let wanted = if other == panel { !1 << lane } else { Word::MAX };
                    push_bits(words[lane] & wanted, other * PANEL, &mut others);
                });
                edges.extend(point, others.drain(..));
            }
            execution.check()?;
            sink(edges)
        })
    }
}
