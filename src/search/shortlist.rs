//! The few smallest of a stream of distances.

/// Collects offers, and now and then discards those that can no longer be among the best.
///
/// A key is any 32-bit code that sorts as the distance does.
#[derive(Default, Clone)]
pub(super) struct Shortlist {
    /// The key in the high half and the point in the low half, so that one comparison sorts.
    entries: Vec<u64>,
    wanted: usize,
    capacity: usize,
}

impl Shortlist {
    pub fn reset(&mut self, wanted: usize) {
        self.entries.clear();
        (self.wanted, self.capacity) = (wanted, wanted + wanted / 2);
    }

    #[inline(always)]
    pub fn offer(&mut self, key: u32, point: usize) {
        self.entries.push(u64::from(key) << 32 | point as u64);
    }

    /// Offers those of the consecutive points from `first` on whose key is within `bound`.
    #[inline(always)]
    pub fn offer_within<const N: usize>(&mut self, keys: [u32; N], first: usize, bound: u32) {
        // Writing every entry and counting the wanted ones avoids unpredictable branches.
        let start = self.entries.len();
        self.entries.extend_from_slice(&[0; N]);
        let (slots, mut kept) = (&mut self.entries[start..start + N], 0);
        for (point, key) in (first..).zip(keys) {
            slots[kept % N] = u64::from(key) << 32 | point as u64;
            kept += usize::from(key <= bound);
        }
        self.entries.truncate(start + kept);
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

    pub fn sort(&mut self) {
        self.entries.sort_unstable();
    }

    /// Each key with its point.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, u32)> {
        self.entries
            .iter()
            .map(|&entry| ((entry >> 32) as u32, entry as u32))
    }
}
