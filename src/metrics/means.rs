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

/// The silhouettes of rows with the given `labels`, from their
/// [`cluster_distance_sums`](crate::cluster_distance_sums) to clusters of the given `sizes`.
///
/// Rows that `are_members` count towards those sizes. Other rows are scored as if each alone joined.
#[cfg(feature = "python")]
pub(crate) fn silhouettes_from_sums(
    sums: &[f64],
    labels: &[u32],
    sizes: &[usize],
    are_members: bool,
) -> crate::Result<Vec<f64>> {
    crate::error::require!(
        sums.len() == labels.len() * sizes.len()
            && labels
                .iter()
                .all(|&label| sizes.get(label as usize) >= Some(&are_members.into())),
        "there must be a sum for each row and cluster, and a size for each row's cluster"
    );
    let silhouette = |(row, &own): (usize, &u32)| {
        let mut means = Means::NEW;
        for (cluster, (&sum, &size)) in (0..).zip(sums[row * sizes.len()..].iter().zip(sizes)) {
            means.sum = sum;
            means.close(
                size + usize::from(cluster == own && !are_members),
                cluster == own,
            );
        }
        means.silhouette()
    };
    Ok(labels.iter().enumerate().map(silhouette).collect())
}
