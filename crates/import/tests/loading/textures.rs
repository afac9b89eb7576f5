//! DDS, TIFF and floating-point textures, format detection, and the limit on their total size.

use std::io::Cursor;

use dds::{ColorFormat, Format, ImageView, Size};
use exr::prelude::{SpecificChannels, WritableImage};
use image::{ImageFormat, RgbImage};
use inei_import::LoadOptions;
use inei_scene::{Channels, Image};
use serde_json::json;
use tiff::encoder::{Compression, DeflateLevel, TiffEncoder, colortype};

use crate::{
    gltf::build::{create_textured_gltf, encode_data_uri},
    images::decode_image,
    support::*,
};

/// 5 × 3 RGB pixels, all different.
fn create_pattern() -> Vec<u8> {
    (0..45).map(|index| index * 5).collect()
}

#[track_caller]
fn assert_uniform(image: &Image, expected: [u8; 4], tolerance: u8, case: &str) {
    for index in 0..image.width() * image.height() {
        let pixel = image.pixel(index % image.width(), index / image.width());
        let is_near = pixel.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= tolerance);
        assert!(is_near, "{case}: {pixel:?}, expected {expected:?}");
    }
}

/// A legacy DDS. `format` is the flags, FourCC, bit count, and the four masks.
fn create_dds([width, height]: [u32; 2], format: [u32; 7], data: &[u8]) -> Vec<u8> {
    let mut words = [0; 31];
    words[..4].copy_from_slice(&[124, 0x1007, height, width]);
    words[18] = 32;
    words[19..26].copy_from_slice(&format);
    [b"DDS ", words.map(u32::to_le_bytes).as_flattened(), data].concat()
}

fn encode_dds(header: &dds::header::Header, data: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    header.write(&mut file).unwrap();
    [&file, data].concat()
}

/// A little-endian TIFF of one strip, at offset 8. Each tag's values are 16-bit.
fn create_tiff([width, height]: [u16; 2], tags: &[(u16, &[u16])], data: &[u8]) -> Vec<u8> {
    let layout = [width, height, 8, height, data.len() as u16];
    let mut entries = Vec::from_iter([256, 257, 273, 278, 279].into_iter().zip(layout.chunks(1)));
    entries.extend(tags);
    entries.sort_unstable();
    let mut file = [b"II*\0\0\0\0\0", data].concat();
    let mut directory = (entries.len() as u16).to_le_bytes().to_vec();
    for (tag, values) in entries {
        let mut bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
        if bytes.len() > 4 {
            let offset = file.len() as u32;
            file.append(&mut bytes);
            bytes.extend(offset.to_le_bytes());
        }
        bytes.resize(4, 0);
        directory.extend([tag, 3, values.len() as u16, 0].map(u16::to_le_bytes).as_flattened());
        directory.extend(bytes);
    }
    let offset = file.len() as u32;
    file[4..8].copy_from_slice(&offset.to_le_bytes());
    [file, directory, vec![0; 4]].concat()
}

fn create_exr(rgba: [f32; 4]) -> Vec<u8> {
    let channels = SpecificChannels::rgba(|_| <(f32, f32, f32, f32)>::from(rgba));
    let mut file = Cursor::new(Vec::new());
    exr::image::Image::from_channels((3, 2), channels).write().to_buffered(&mut file).unwrap();
    file.into_inner()
}

#[test]
fn dds_masks_decode_at_any_bit_count() {
    let (rgb, alpha, luminance) = (0x40, 0x1, 0x2_0000);
    let cases: [([u32; 7], &[u8], [u8; 4]); 9] = [
        ([rgb, 0, 24, 0xff_0000, 0xff00, 0xff, 0], &[1, 2, 3], [3, 2, 1, 255]),
        ([rgb, 0, 32, 0xff, 0xff00, 0xff_0000, 0], &[1, 2, 3, 0], [1, 2, 3, 255]),
        ([rgb | alpha, 0, 32, 0xff_0000, 0xff00, 0xff, 0xff << 24], &[1, 2, 3, 4], [3, 2, 1, 4]),
        ([rgb, 0, 16, 0xf800, 0x7e0, 0x1f, 0], &[0x10, 0xf8], [255, 0, 132, 255]),
        ([rgb | alpha, 0, 16, 0xf00, 0xf0, 0xf, 0xf000], &[0x21, 0x43], [51, 34, 17, 68]),
        ([luminance, 0, 8, 0xff, 0, 0, 0], &[90], [90, 90, 90, 255]),
        ([luminance, 0, 8, 0xff << 24, 0, 0, 0], &[90], [90, 90, 90, 255]),
        ([luminance | alpha, 0, 16, 0xff, 0, 0, 0xff00], &[90, 7], [90, 90, 90, 7]),
        ([0x2, 0, 8, 0, 0, 0, 0xff], &[7], [0, 0, 0, 7]),
    ];
    for (format, pixel, expected) in cases {
        let image = decode_image("a.dds", &create_dds([5, 3], format, &pixel.repeat(15)));
        assert_eq!((image.width(), image.height()), (5, 3));
        assert_uniform(&image, expected, 0, &format!("{format:x?}"));
    }
}

#[test]
fn dds_blocks_decode_at_a_size_that_is_no_multiple_of_four() {
    let (size, color) = (Size::new(5, 3), [200, 128, 40, 255]);
    for (format, expected) in [
        (Format::BC1_UNORM, color),
        (Format::BC2_UNORM, color),
        (Format::BC3_UNORM, color),
        (Format::BC4_UNORM, [200, 200, 200, 255]),
        // Blue is the reconstructed Z of a unit normal.
        (Format::BC5_UNORM, [200, 128, 232, 255]),
        (Format::BC7_UNORM, color),
        (Format::B8G8R8A8_UNORM, color),
        // Floating-point samples are linear.
        (Format::R16G16B16A16_FLOAT, [229, 188, 110, 255]),
    ] {
        let (pixels, mut data) = (color.repeat(15), Vec::new());
        let view = ImageView::new(&pixels, size, ColorFormat::RGBA_U8).unwrap();
        dds::encode(&mut data, view, format, None, &Default::default()).unwrap();
        let image = decode_image(
            "a.dds",
            &encode_dds(&dds::header::Header::new_image(5, 3, format), &data),
        );
        assert_eq!((image.width(), image.height()), (5, 3));
        assert_uniform(&image, expected, 4, &format!("{format:?}"));
    }
    // BC6H mode 11 with both endpoints at 495, which unquantizes to the half float 1.0.
    let block = (0..6).fold(3u128, |block, index| block | 495 << (5 + 10 * index));
    let header = dds::header::Header::new_image(3, 2, Format::BC6H_UF16);
    assert_uniform(
        &decode_image("a.dds", &encode_dds(&header, &block.to_le_bytes())),
        [255; 4],
        1,
        "BC6H",
    );
}

#[test]
fn dxt1_has_alpha_only_where_it_has_transparent_texels() {
    let decode_block = |indices: u8| {
        let format = [0x4, u32::from_le_bytes(*b"DXT1"), 0, 0, 0, 0, 0];
        decode_image("a.dds", &create_dds([4, 4], format, &[0xe0, 0x07, 0, 0xf8, indices, 0, 0, 0]))
    };
    let cut_out = decode_block(0b11);
    assert_eq!((cut_out.pixel(0, 0)[3], cut_out.pixel(1, 0)), (0, [0, 255, 0, 255]));
    let opaque = decode_block(0b01);
    assert_eq!(
        (opaque.channels(), &opaque.bytes()[..6]),
        (Channels::Rgb, &[255, 0, 0, 0, 255, 0][..])
    );
}

#[test]
fn a_dds_cube_map_with_mipmaps_gives_level_0_of_its_first_face() {
    let header = dds::header::Header::new_cube_map(2, 2, Format::R8G8B8A8_UNORM).with_mipmaps();
    let data = [[9, 8, 7, 6].repeat(4), vec![0; 4 * (1 + 5 * 5)]].concat();
    assert_eq!(decode_image("a.dds", &encode_dds(&header, &data)).bytes(), &data[..16]);
}

#[test]
fn tiff_decodes_under_every_lossless_compression() {
    let deflate = Compression::Deflate(DeflateLevel::Fast);
    for compression in [Compression::Uncompressed, Compression::Lzw, deflate, Compression::Packbits]
    {
        let [mut narrow, mut wide] = [(); 2].map(|()| Cursor::new(Vec::new()));
        let mut encoder = TiffEncoder::new(&mut narrow).unwrap().with_compression(compression);
        encoder.write_image::<colortype::RGB8>(5, 3, &create_pattern()).unwrap();
        let samples = Vec::from_iter(create_pattern().into_iter().map(|v| u16::from(v) * 257));
        let mut encoder = TiffEncoder::new_big(&mut wide).unwrap().with_compression(compression);
        encoder.write_image::<colortype::RGB16>(5, 3, &samples).unwrap();
        for file in [narrow, wide] {
            assert_eq!(decode_image("a.tif", file.get_ref()).bytes(), create_pattern());
        }
    }
}

#[test]
fn tiff_color_models_become_rgb() {
    let (bits, model, samples, color_map, extra) = (258, 262, 277, 320, 338);
    let mut palette = [0; 48];
    (palette[2], palette[16 + 2], palette[32 + 2]) = (10 * 257, 20 * 257, 200 * 256);
    let check = |tags: &[(u16, &[u16])], data: &[u8], expected| {
        let image = decode_image("a.tif", &create_tiff([2, 1], tags, data));
        assert_uniform(&image, expected, 0, &format!("{tags:?}"));
    };
    check(&[(bits, &[8]), (model, &[1])], &[90, 90], [90, 90, 90, 255]);
    check(&[(bits, &[1]), (model, &[0])], &[0b0011_1111], [255; 4]);
    check(&[(bits, &[4]), (model, &[3]), (color_map, &palette)], &[0x22], [10, 20, 200, 255]);
    let gray_alpha: [(u16, &[u16]); 4] =
        [(bits, &[8; 2]), (model, &[1]), (samples, &[2]), (extra, &[2])];
    check(&gray_alpha, &[90, 7, 90, 7], [90, 90, 90, 7]);
    let premultiplied: [(u16, &[u16]); 4] =
        [(bits, &[8; 4]), (model, &[2]), (samples, &[4]), (extra, &[1])];
    check(&premultiplied, &[10, 20, 30, 51].repeat(2), [50, 100, 150, 51]);
    check(
        &[(bits, &[8; 4]), (model, &[5]), (samples, &[4])],
        &[255, 0, 55, 0].repeat(2),
        [0, 255, 200, 255],
    );
}

#[test]
fn a_jpeg_compressed_tiff_is_converted_from_ycbcr() {
    let jpeg = encode_image(RgbImage::from_pixel(16, 16, [200, 40, 90].into()), ImageFormat::Jpeg);
    let file =
        create_tiff([16, 16], &[(258, &[8; 3]), (259, &[7]), (262, &[6]), (277, &[3])], &jpeg);
    assert_uniform(&decode_image("a.tif", &file), [200, 40, 90, 255], 3, "JPEG");
}

#[test]
fn exr_is_srgb_encoded_as_color_and_linear_as_data() {
    let premultiplied = create_exr([0.25, 0.0, 9.0, 0.5]);
    assert_uniform(&decode_image("a.exr", &premultiplied), [188, 0, 255, 128], 0, "color");
    let loaded =
        load_with_material("norm a.exr", &[("m/a.exr", &create_exr([0.5, 0.25, 1.0, 1.0]))]);
    let normals = &get_first_material(&loaded).normal_texture.as_ref().unwrap().image;
    assert_uniform(normals, [128, 64, 255, 255], 1, "normals");

    let channels = SpecificChannels::build().with_channel("Y").with_pixel_fn(|_| (0.5_f32,));
    let mut gray = Cursor::new(Vec::new());
    exr::image::Image::from_channels((3, 2), channels).write().to_buffered(&mut gray).unwrap();
    assert_uniform(&decode_image("a.exr", gray.get_ref()), [188, 188, 188, 255], 0, "gray");
}

/// A red image in each format that has no other test of its detection.
fn create_red_files() -> Vec<Vec<u8>> {
    let red = RgbImage::from_pixel(1, 1, RED.into());
    vec![
        encode_image(red.clone(), ImageFormat::Tga),
        encode_image(red, ImageFormat::Bmp),
        create_dds([1, 1], [0x40, 0, 24, 0xff, 0xff00, 0xff_0000, 0], &RED),
        create_tiff([1, 1], &[(258, &[8; 3]), (262, &[2]), (277, &[3])], &RED),
        create_exr([1.0, 0.0, 0.0, 1.0]),
        b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n\x80\0\0\x81".to_vec(),
    ]
}

#[test]
fn every_format_can_be_embedded_under_any_mime_type() {
    for file in create_red_files() {
        let mut gltf = create_textured_gltf();
        gltf.set_material(json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}));
        let view = json!({"bufferView": gltf.add_buffer_view(&file), "mimeType": "image/png"});
        for image in [view, json!({"uri": encode_data_uri(&file)})] {
            gltf.json["images"][0] = image;
            let loaded = gltf.load();
            assert_eq!(
                (get_first_texel(&loaded), collect_diagnostics(&loaded)),
                (Some(RED), vec![]),
                "{:?}",
                &file[..4]
            );
        }
    }
}

#[test]
fn a_truncated_or_corrupt_texture_never_panics() {
    let files = create_red_files().into_iter().skip(2).take(3);
    for file in files {
        for index in 0..file.len() {
            let mut corrupt = file.clone();
            corrupt[index] ^= 0x15;
            for bytes in [&file[..index], &corrupt] {
                let library = b"newmtl paint\nmap_Kd a.png";
                let files: &Files = &[
                    ("a.obj", TRIANGLE_WITH_MATERIAL.as_bytes()),
                    ("paint.mtl", library),
                    ("a.png", bytes),
                ];
                _ = load_with_options(files, &LoadOptions::default());
            }
        }
    }
}

#[test]
fn the_total_size_is_checked_from_headers_before_any_decoding() {
    // The header of 16384 × 16384 RGBA pixels, 1 GiB, whose data is missing.
    let tga = [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 64, 0, 64, 32, 8];
    let names = Vec::from_iter((0..10).map(|index| format!("{index}.tga")));
    let scene = String::from_iter(names.iter().map(|name| {
        format!("[[object]]\nshape = {{ type = 'plane' }}\nmaterial.texture = '{name}'\n")
    }));
    let library =
        String::from_iter(names.iter().map(|name| format!("newmtl {name}\nmap_Kd {name}\n")));
    let faces =
        String::from_iter(names.iter().map(|name| format!("usemtl {name}\nf 1/1 2/1 3/1\n")));
    let obj = format!("mtllib a.mtl\n{VERTICES}vt 0 0\n{faces}");
    let small = create_png(RED);
    for (input, text) in [("a.obj", &obj), ("a.toml", &scene)] {
        let mut files = vec![(input, text.as_bytes()), ("a.mtl", library.as_bytes())];
        files.extend(names.iter().map(|name| (name.as_str(), &tga[..])));
        let only_small =
            String::from("[[object]]\nshape = { type = 'plane' }\nmaterial.texture = 's.png'");
        files.extend([("s.toml", only_small.as_bytes()), ("s.png", &small[..])]);
        let (source, cache) = (create_memory_source(&files), inei_import::Cache::default());
        let load = |path: &str| {
            inei_import::load_from(&source, path.as_ref(), &LoadOptions::default(), &cache)
        };
        assert_error_contains(load(input), &["8.tga", "limit of 8192 MiB"]);
        // If any image had been decoded, it would still count against the cache's limit.
        assert_eq!(get_first_texel(&load("s.toml").unwrap()), Some(RED));
    }
}
