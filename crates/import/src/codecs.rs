//! The large decoders: statically linked, or imported from the JavaScript host in a browser build.

#[cfg(all(target_family = "wasm", feature = "supplied-codecs"))]
pub(crate) use self::supplied::{
    decode_draco, decode_exr, decode_texture, guess_encoding, read_texture_header,
};
#[cfg(not(all(target_family = "wasm", feature = "supplied-codecs")))]
pub(crate) use inei_codecs::{
    decode_draco, decode_exr, decode_texture, guess_encoding, read_texture_header,
};

/// Bindings to the same functions on the JavaScript global `ineiCodecs`. Errors are thrown as
/// strings.
#[cfg(all(target_family = "wasm", feature = "supplied-codecs"))]
mod supplied {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(js_namespace = ineiCodecs)]
    extern "C" {
        pub fn guess_encoding(bytes: &[u8]) -> String;
        #[wasm_bindgen(catch, js_name = draco)]
        fn throwing_draco(bytes: &[u8], max_word_count: u32) -> Result<Vec<u32>, JsValue>;
        #[wasm_bindgen(catch, js_name = exr)]
        fn throwing_exr(bytes: &[u8], max_pixel_count: u32) -> Result<Vec<u32>, JsValue>;
        #[wasm_bindgen(catch, js_name = read_texture_header)]
        fn throwing_read_texture_header(file: &[u8]) -> Result<Vec<u32>, JsValue>;
        #[wasm_bindgen(catch, js_name = decode_texture)]
        fn throwing_decode_texture(file: &[u8], pixels: &mut [u8]) -> Result<(), JsValue>;
    }

    pub fn decode_draco(bytes: &[u8], max_word_count: u32) -> Result<Vec<u32>, String> {
        throwing_draco(bytes, max_word_count).map_err(to_error_message)
    }

    pub fn decode_exr(bytes: &[u8], max_pixel_count: u32) -> Result<Vec<u32>, String> {
        throwing_exr(bytes, max_pixel_count).map_err(to_error_message)
    }

    pub fn read_texture_header(file: &[u8]) -> Result<Vec<u32>, String> {
        throwing_read_texture_header(file).map_err(to_error_message)
    }

    pub fn decode_texture(file: &[u8], pixels: &mut [u8]) -> Result<(), String> {
        throwing_decode_texture(file, pixels).map_err(to_error_message)
    }

    fn to_error_message(exception: JsValue) -> String {
        exception.as_string().unwrap_or_else(|| "its decoder stopped, perhaps out of memory".into())
    }
}
