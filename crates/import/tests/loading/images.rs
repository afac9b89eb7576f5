//! Image files.

use image::{DynamicImage, ImageFormat, RgbImage, RgbaImage};
use inei_scene::{Channels, Image};

use crate::support::*;

#[track_caller]
pub fn decode_image(name: &str, bytes: &[u8]) -> Image {
    let loaded = load_with_material(&format!("map_Kd {name}"), &[(&format!("m/{name}"), bytes)]);
    assert_eq!((loaded.report.textures, &loaded.report.warnings[..]), (1, &[][..]));
    Image::clone(&get_first_material(&loaded).texture.as_ref().unwrap().image)
}

/// Creates a 3×2 image that needs BMP row padding, and reveals any flip or channel swap.
fn create_pattern() -> RgbImage {
    RgbImage::from_fn(3, 2, |x, y| [60 * x as u8, 200 * y as u8, 30].into())
}

#[test]
fn lossless_formats_round_trip() {
    for format in
        [ImageFormat::Png, ImageFormat::Bmp, ImageFormat::Tga, ImageFormat::Gif, ImageFormat::WebP]
    {
        let image = decode_image(
            &format!("a.{}", format.extensions_str()[0]),
            &encode_image(create_pattern(), format),
        );
        for (x, y, pixel) in create_pattern().enumerate_pixels() {
            assert_eq!(image.pixel(x, y), [pixel[0], pixel[1], pixel[2], 255], "{format:?}");
        }
    }
}

#[test]
fn format_is_detected_from_contents() {
    for name in ["a.jpg", "a.bmp", "a.tga", "a"] {
        let image = decode_image(name, &encode_image(create_pattern(), ImageFormat::Png));
        assert_eq!(
            (image.channels(), image.bytes()),
            (Channels::Rgb, &create_pattern().into_raw()[..])
        );
    }
    let jpeg = encode_image(RgbImage::from_pixel(8, 8, [200, 40, 90].into()), ImageFormat::Jpeg);
    let pixel = decode_image("a.png", &jpeg).pixel(3, 3);
    assert!(pixel.iter().zip([200, 40, 90]).all(|(a, b)| a.abs_diff(b) <= 2), "{pixel:?}");
}

#[test]
fn grayscale_and_16_bit_images_convert_to_8_bit_color() {
    let source = DynamicImage::from(RgbaImage::from_pixel(1, 1, [90, 90, 90, 40].into()));
    let cases: [(DynamicImage, u8); 6] = [
        (source.to_luma8().into(), 255),
        (source.to_luma16().into(), 255),
        (source.to_rgb16().into(), 255),
        (source.to_luma_alpha8().into(), 40),
        (source.to_luma_alpha16().into(), 40),
        (source.to_rgba16().into(), 40),
    ];
    for (image, alpha) in cases {
        assert_eq!(
            decode_image("a.png", &encode_image(image, ImageFormat::Png)).pixel(0, 0),
            [90, 90, 90, alpha]
        );
    }
}

#[test]
fn tga_supports_top_and_bottom_origin() {
    let create_tga = |descriptor| {
        [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 2, 0, 24, descriptor, 1, 2, 3, 4, 5, 6]
    };
    assert_eq!(decode_image("a.tga", &create_tga(0x20)).bytes(), [3, 2, 1, 6, 5, 4]);
    assert_eq!(decode_image("a.tga", &create_tga(0)).bytes(), [6, 5, 4, 3, 2, 1]);
}

#[test]
fn tga_with_all_zero_alpha_is_opaque() {
    let transparent = RgbaImage::from_pixel(2, 2, [7, 8, 9, 0].into());
    for (name, format, alpha) in [("a.tga", ImageFormat::Tga, 255), ("a.png", ImageFormat::Png, 0)]
    {
        assert_eq!(
            decode_image(name, &encode_image(transparent.clone(), format)).pixel(1, 1),
            [7, 8, 9, alpha]
        );
    }
}

#[test]
fn fourth_byte_of_uncompressed_bmp_is_not_alpha() {
    let fields = [58, 0, 54, 40, 1, 1, 1 | 32 << 16, 0, 4, 0, 0, 0, 0, 0x0001_0203u32];
    let bmp = [b"BM", fields.map(u32::to_le_bytes).as_flattened()].concat();
    assert_eq!(decode_image("a.bmp", &bmp).pixel(0, 0), [1, 2, 3, 255]);
}

#[test]
fn palette_and_rle_images_are_decoded() {
    let expected = [3, 2, 1, 3, 2, 1, 6, 5, 4];
    let tga = [0, 0, 10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 0, 1, 0, 24, 0, 0x81, 1, 2, 3, 0, 4, 5, 6];
    assert_eq!(decode_image("a.tga", &tga).bytes(), expected);

    let fields =
        [66, 0, 62, 40, 3, 1, 1 | 8 << 16, 0, 4, 0, 0, 2, 0, 0x03_0201, 0x06_0504, 0x01_0000_u32];
    let bmp = [b"BM", fields.map(u32::to_le_bytes).as_flattened()].concat();
    assert_eq!(decode_image("a.bmp", &bmp).bytes(), expected);

    let mut file = Vec::new();
    let mut encoder = ::png::Encoder::new(&mut file, 3, 1);
    encoder.set_color(::png::ColorType::Indexed);
    encoder.set_depth(::png::BitDepth::Four);
    encoder.set_palette(&expected[3..]);
    encoder.write_header().unwrap().write_image_data(&[0x00, 0x10]).unwrap();
    assert_eq!(decode_image("a.png", &file).bytes(), expected);
}

#[test]
fn progressive_jpeg_is_decoded() {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 100);
    encoder.set_progressive(true);
    encoder.encode(&[200, 90, 30].repeat(20 * 12), 20, 12, jpeg_encoder::ColorType::Rgb).unwrap();
    let pixel = decode_image("a.jpeg", &file).pixel(17, 9);
    assert!(pixel.iter().zip([200, 90, 30]).all(|(a, b)| a.abs_diff(b) <= 2), "{pixel:?}");
}

#[test]
fn corrupt_image_is_a_warning() {
    for bytes in [&create_png(RED)[..45], b"", b"DDS and more"] {
        let loaded = load_with_material("Kd 0 1 0\nmap_Kd a.png", &[("m/a.png", bytes)]);
        assert_eq!(
            (get_first_texel(&loaded), collect_diagnostics(&loaded)),
            (None, vec![("unreadable-file", 1)])
        );
        assert_eq!((get_first_material(&loaded).diffuse.y, loaded.report.textures), (1.0, 0));
    }
}
