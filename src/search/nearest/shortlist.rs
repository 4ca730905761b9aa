//! The few smallest of a stream of distances.

/// Collects offers, and now and then discards those that can no longer be among the best.
///
/// A key is any 32-bit code that sorts as the distance does.
#[derive(Default, Clone)]
pub(in crate::search) struct Shortlist {
    /// The key in the high half and the point in the low half, so that one comparison sorts.
    entries: Vec<u64>,
    wanted: usize,
    capacity: usize,
    /// Whether it outgrew its room, and must be made again when it is needed.
    is_dropped: bool,
}

impl Shortlist {
    pub fn reset(&mut self, wanted: usize) {
        self.entries.clear();
        (self.wanted, self.capacity) = (wanted, wanted + wanted / 2);
        self.is_dropped = false;
    }

    /// Frees the list if it holds more than `most` points.
    pub fn drop_beyond(&mut self, most: usize) {
        if self.entries.len() > most {
            (self.entries, self.is_dropped) = (Vec::new(), true);
        }
    }

    #[inline(always)]
    pub fn is_dropped(&self) -> bool {
        self.is_dropped
    }

    /// Returns the room that earlier offers took, if it is for far more than `most` points.
    pub fn shrink_to(&mut self, most: usize) {
        self.entries.shrink_to(2 * most);
    }

    #[inline(always)]
    pub fn offer(&mut self, key: u32, point: usize) {
        self.entries.push(u64::from(key) << 32 | point as u64);
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.entries.len() >= self.capacity
    }

    /// Keeps the keys up to `widen` of the `wanted`-th smallest, and returns that bound.
    pub fn trim(&mut self, widen: impl Fn(u32) -> u32) -> Option<u32> {
        if self.entries.len() < self.wanted {
            return None;
        }
        let (_, last, _) = self.entries.select_nth_unstable(self.wanted - 1);
        let bound = widen((*last >> 32) as u32);
        let mut kept = self.wanted;
        for at in self.wanted..self.entries.len() {
            let entry = self.entries[at];
            self.entries[kept] = entry;
            kept += usize::from((entry >> 32) as u32 <= bound);
        }
        self.entries.truncate(kept);
        // Growing with the ties keeps the total work linear.
        self.capacity = 2 * kept;
        Some(bound)
    }

    /// Each key with its point.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, u32)> + Clone {
        self.entries
            .iter()
            .map(|&entry| ((entry >> 32) as u32, entry as u32))
    }
}
