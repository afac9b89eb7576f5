//! `inei-codecs` as a separate WebAssembly module. The custom element's worker assigns it to the
//! global `ineiCodecs`, from which `inei-import` imports it.
#![cfg(target_family = "wasm")]

use wasm_bindgen::prelude::*;

/// Returns the name of the most likely encoding of `bytes`.
#[wasm_bindgen]
pub fn guess_encoding(bytes: &[u8]) -> String {
    inei_codecs::guess_encoding(bytes)
}

/// Decodes a Draco mesh.
#[wasm_bindgen]
pub fn draco(bytes: &[u8], max_word_count: u32) -> Result<Vec<u32>, String> {
    inei_codecs::decode_draco(bytes, max_word_count)
}

/// Decodes an OpenEXR image.
#[wasm_bindgen]
pub fn exr(bytes: &[u8], max_pixel_count: u32) -> Result<Vec<u32>, String> {
    inei_codecs::decode_exr(bytes, max_pixel_count)
}

/// Reads the size and pixel format of a DDS, TIFF or OpenEXR texture.
#[wasm_bindgen]
pub fn read_texture_header(file: &[u8]) -> Result<Vec<u32>, String> {
    inei_codecs::read_texture_header(file)
}

/// Decodes such a texture into `pixels`.
#[wasm_bindgen]
pub fn decode_texture(file: &[u8], pixels: &mut [u8]) -> Result<(), String> {
    inei_codecs::decode_texture(file, pixels)
}
