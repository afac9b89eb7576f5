//! The enum spellings that saved scenes, `transforms.json` and Python expose.

use inei::{
    Backend,
    formats::scene_file::{LightType, to_serialized_name},
    scene::{
        AlphaMode, ColorSpace, Ground, Pbr, Shading, ShadingModel, SpecularModel, ToneMapping,
        Toon, Up,
    },
};

#[track_caller]
fn assert_names<const N: usize>(variants: [impl serde::Serialize; N], expected: [&str; N]) {
    assert_eq!(variants.map(to_serialized_name), expected);
}

#[test]
fn enum_variants_keep_their_serialized_names() {
    assert_names([AlphaMode::Blend, AlphaMode::Opaque], ["blend", "opaque"]);
    assert_names([Backend::Cpu, Backend::Auto], ["cpu", "auto"]);
    #[cfg(feature = "gpu")]
    assert_names([Backend::Gpu], ["gpu"]);
    assert_names([ColorSpace::Linear, ColorSpace::Display], ["linear", "display"]);
    assert_names([Ground::Shadow, Ground::None], ["shadow", "none"]);
    assert_names(
        [LightType::Directional, LightType::Point, LightType::Spot],
        ["directional", "point", "spot"],
    );
    assert_names([Shading::Flat, Shading::Gouraud, Shading::Phong], ["flat", "gouraud", "phong"]);
    assert_names([ShadingModel::Classic, ShadingModel::Unlit], ["classic", "unlit"]);
    assert_names(
        [ShadingModel::Pbr(Pbr::default()), ShadingModel::Toon(Toon::default())],
        ["pbr", "toon"],
    );
    assert_names([SpecularModel::Blinn, SpecularModel::Phong], ["blinn", "phong"]);
    assert_names([ToneMapping::None, ToneMapping::Neutral], ["none", "neutral"]);
    assert_names([Up::Y, Up::Z], ["y", "z"]);
}
