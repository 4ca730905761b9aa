//! The edge rule, written once.
//!
//! With `t = (x_i - x_k) * (x_j - x_k)` column by column, `k` blocks the pair `(i, j)` iff
//! `sum(t) < -TIE * sum(|t|)`. The band reads a tie as a tie even after rounding. Faster
//! arithmetic elsewhere only filters, and brings its doubtful cases here.

use crate::GraphOptions;
use crate::simd::kernel::{squared_distance, sum_lanes};
use crate::space::matrix::{LARGEST_EXPONENT, scale_to};

/// The relative width of a tie.
pub(crate) const TIE: f64 = 1e-9;

/// Absorbs underflow in a filter's sums, and is far below any sum that matters.
pub(crate) const UNDERFLOW: f64 = 1e-290;

/// No blocker's squared distance to an end exceeds the pair's by this factor.
pub(crate) const FARTHEST_BLOCKER: f64 = 1.0 + 10.0 * TIE;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Rule {
    closed: bool,
    band: f64,
    /// Half the power: the exponent on squared distances.
    exponent: f64,
}

impl Rule {
    pub fn new(options: &GraphOptions) -> Self {
        Self {
            closed: options.closed,
            band: Self::band_of(options.closed),
            exponent: options.power / 2.0,
        }
    }

    /// Whether the blocking region is the ball alone, not a wider lens.
    #[inline(always)]
    pub fn is_ball(&self) -> bool {
        self.exponent == 1.0
    }

    /// Whether only points strictly inside the ball block.
    pub fn is_open_ball(&self) -> bool {
        self.is_ball() && !self.closed
    }

    /// The signed band: a point is in the ball when `sum(t) + band * sum(|t|)` is negative.
    #[inline(always)]
    pub fn band(&self) -> f64 {
        self.band
    }

    fn band_of(closed: bool) -> f64 {
        if closed { -TIE } else { TIE }
    }

    /// The largest share of a pair's squared length that a blocker's nearer arm can have.
    pub fn reach(&self) -> f64 {
        libm::exp2(-1.0 / self.exponent)
    }

    /// Whether point `k` blocks the pair `(i, j)`. A copy of an end never does.
    #[inline(always)]
    pub fn blocks(&self, i: &[f64], j: &[f64], k: &[f64]) -> bool {
        let (dot, magnitude) = angle(i, j, k, 1.0, 1.0);
        if magnitude < UNDERFLOW {
            return self.blocks_magnified(i, j, k);
        }
        self.decide(dot, magnitude, || {
            (squared_distance(i, k), squared_distance(j, k))
        })
    }

    /// [`Rule::blocks`] where the terms may have underflowed.
    fn blocks_magnified(&self, i: &[f64], j: &[f64], k: &[f64]) -> bool {
        if k == i || k == j {
            return false;
        }
        let scale = |end: &[f64]| {
            let longest = end
                .iter()
                .zip(k)
                .fold(0.0, |most, (a, b)| (a - b).abs().max(most));
            scale_to(longest, LARGEST_EXPONENT)
        };
        let (scale_i, scale_j) = (scale(i), scale(j));
        // The ball's test does not change when each arm is scaled on its own.
        let (dot, magnitude) = angle(i, j, k, scale_i, scale_j);
        if self.is_ball() || self.in_ball(dot + self.band() * magnitude) {
            return self.in_ball(dot + self.band() * magnitude);
        }
        let scale = scale_i.min(scale_j);
        let (dot, magnitude) = angle(i, j, k, scale, scale);
        let squared = |end| angle(end, end, k, scale, scale).0;
        self.in_lens(dot + self.band() * magnitude, (squared(i), squared(j)))
    }

    /// [`Rule::blocks`] from the three distances alone.
    pub fn blocks_by_distances(&self, ij: f64, ik: f64, jk: f64) -> bool {
        let dot = (ik * ik + jk * jk - ij * ij) / 2.0;
        // `ik * jk` bounds `sum(|t|)`. The rest covers the rounding in the distances.
        let magnitude = ik * jk + 8.0 * f64::EPSILON / TIE * (ij * ij);
        let closed = self.closed && ik > 0.0 && jk > 0.0;
        Self {
            closed,
            band: Self::band_of(closed),
            ..*self
        }
        .decide(dot, magnitude, || (ik * ik, jk * jk))
    }

    #[inline(always)]
    fn decide(&self, dot: f64, magnitude: f64, arms: impl FnOnce() -> (f64, f64)) -> bool {
        let lean = dot + self.band() * magnitude;
        self.in_ball(lean) || (!self.is_ball() && self.in_lens(lean, arms()))
    }

    #[inline(always)]
    fn in_ball(&self, lean: f64) -> bool {
        lean < 0.0 || (self.closed && lean == 0.0)
    }

    /// Whether `near^e + far^e < length^e` for the squared arms and the squared length.
    ///
    /// The length is `near + far - 2 * lean`, so it carries the ball's band, and its excess
    /// over `far` is found without cancellation even when one end is an outlier.
    fn in_lens(&self, lean: f64, (first, second): (f64, f64)) -> bool {
        let (near, far) = (first.min(second), first.max(second));
        let excess = near - 2.0 * lean;
        if excess <= 0.0 || self.exponent.is_infinite() {
            return excess > 0.0;
        }
        libm::pow(near / far, self.exponent)
            < libm::expm1(self.exponent * libm::log1p(excess / far))
    }
}

/// `sum(t)` and `sum(|t|)` for scaled arms, added in an order that no CPU changes.
#[inline(always)]
fn angle(i: &[f64], j: &[f64], k: &[f64], scale_i: f64, scale_j: f64) -> (f64, f64) {
    let term = |i: f64, j: f64, k: f64| ((i - k) * scale_i) * ((j - k) * scale_j);
    let [(i, i_rest), (j, j_rest), (k, k_rest)] =
        [i.as_chunks::<8>(), j.as_chunks::<8>(), k.as_chunks::<8>()];
    let (mut dot, mut magnitude) = (0.0, 0.0);
    if !i.is_empty() {
        let (mut dots, mut magnitudes) = ([0.0; 8], [0.0; 8]);
        for ((i, j), k) in i.iter().zip(j).zip(k) {
            for lane in 0..8 {
                let term = term(i[lane], j[lane], k[lane]);
                dots[lane] += term;
                magnitudes[lane] += term.abs();
            }
        }
        (dot, magnitude) = (sum_lanes(dots), sum_lanes(magnitudes));
    }
    for ((&i, &j), &k) in i_rest.iter().zip(j_rest).zip(k_rest) {
        dot += term(i, j, k);
        magnitude += term(i, j, k).abs();
    }
    (dot, magnitude)
}
