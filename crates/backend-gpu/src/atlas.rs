//! Rectangle packing for texture atlases.

/// The size of an atlas and the position of each rectangle in it.
pub struct AtlasLayout {
    pub size: [u32; 2],
    /// Top left corners, in input order.
    pub origins: Vec<[u32; 2]>,
}

impl AtlasLayout {
    /// Shelf-packs rectangles in order of decreasing height. Returns `None` if the atlas would
    /// exceed `max_dimension`.
    pub fn pack(sizes: &[[u32; 2]], max_dimension: u32) -> Option<Self> {
        let area: f64 =
            sizes.iter().map(|&[width, height]| f64::from(width) * f64::from(height)).sum();
        let max_width = sizes.iter().map(|size| size[0]).max().unwrap_or(1);
        let shelf_width = (((area * 1.5).sqrt() as u32).min(max_dimension)).max(max_width);
        let mut order: Vec<_> = (0..sizes.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(sizes[index][1]));

        let mut atlas = Self { size: [1, 1], origins: vec![[0; 2]; sizes.len()] };
        let [mut x, mut y] = [0; 2];
        for index in order {
            let [width, height] = sizes[index];
            if x + width > shelf_width {
                [x, y] = [0, atlas.size[1]];
            }
            atlas.origins[index] = [x, y];
            x += width;
            atlas.size = [atlas.size[0].max(x), atlas.size[1].max(y + height)];
        }
        (atlas.size[0].max(atlas.size[1]) <= max_dimension).then_some(atlas)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_rectangles_are_in_bounds_and_disjoint() {
        let sizes: Vec<_> = (1..60).map(|i| [i * 37 % 90 + 1, i * 53 % 70 + 1]).collect();
        let atlas = AtlasLayout::pack(&sizes, 512).unwrap();
        let mut occupied = std::collections::HashSet::new();
        for ([x, y], [width, height]) in atlas.origins.into_iter().zip(&sizes) {
            assert!(x + width <= atlas.size[0] && y + height <= atlas.size[1]);
            assert!((0..width * height).all(|i| occupied.insert([x + i % width, y + i / width])));
        }
        assert!(AtlasLayout::pack(&sizes, 256).is_none());
    }
}
