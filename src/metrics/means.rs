//! From sums of distances to a row's silhouette.

/// A row's mean distances, taken one cluster after another.
#[derive(Clone, Copy)]
pub(super) struct Means {
    /// The distances so far to the cluster under way.
    pub sum: f64,
    own: f64,
    nearest: f64,
}

impl Means {
    pub const NEW: Self = Self {
        sum: 0.0,
        own: f64::NAN,
        nearest: f64::INFINITY,
    };

    /// Ends a cluster of `size` rows.
    #[inline(always)]
    pub fn close(&mut self, size: usize, is_own: bool) {
        let mean = std::mem::take(&mut self.sum) / (size - usize::from(is_own)) as f64;
        if is_own {
            self.own = mean;
        } else if mean < self.nearest {
            self.nearest = mean;
        }
    }

    pub fn silhouette(&self) -> f64 {
        let silhouette = (self.nearest - self.own) / self.nearest.max(self.own);
        // A lone row has no mean of its own, and both means can be zero.
        if silhouette.is_nan() { 0.0 } else { silhouette }
    }
}
