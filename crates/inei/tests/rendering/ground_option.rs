//! The `ground` option and scene key.

use inei::{Options, scene::Ground};

use crate::support::*;

const SPHERE: &str = "[[object]]\nshape = { type = 'sphere', radius = 1 }\n";

/// Pixels of partial alpha. With one sample per pixel, only the ground's shadow has any.
fn count_shadow_pixels(scene_text: &str, ground: Option<Ground>) -> usize {
    let options = Options {
        ground,
        samples: inei::Samples::One,
        background: Some("transparent".parse().unwrap()),
        ..options_with_size(64, 64)
    };
    let picture = render_with_options(&parse_scene(scene_text), &options);
    picture.pixels().iter().filter(|pixel| (1..255).contains(&pixel[3])).count()
}

#[test]
fn ground_none_removes_the_studio_shadow() {
    assert!(count_shadow_pixels(SPHERE, None) > 100);
    assert_eq!(count_shadow_pixels(SPHERE, Some(Ground::None)), 0);
    assert_eq!(count_shadow_pixels(&format!("ground = 'none'\n{SPHERE}"), None), 0);
}

#[test]
fn ground_shadow_applies_to_a_scene_with_lights() {
    let lit = format!("{SPHERE}{BLACK_LIGHT}");
    assert_eq!(count_shadow_pixels(&lit, None), 0);
    assert!(count_shadow_pixels(&format!("ground = 'shadow'\n{lit}"), None) > 100);
    assert!(count_shadow_pixels(&format!("ground = 'none'\n{lit}"), Some(Ground::Shadow)) > 100);
}
