//! Builds glTF test files.

use base64::{Engine, prelude::BASE64_STANDARD};
use draco_core::{
    DataType, EncoderBuffer, EncoderOptions, GeometryAttributeType, MeshEncoder, PointAttribute,
};
use inei_import::Loaded;
use optimesh::{indexcodec, vertexcodec};
use serde_json::{Value, json};

use crate::support::*;

pub const TRIANGLE_POSITIONS: [[f32; 3]; 3] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
pub const SQUARE: [[f32; 3]; 4] =
    [TRIANGLE_POSITIONS[0], TRIANGLE_POSITIONS[1], TRIANGLE_POSITIONS[2], [1.0, 1.0, 0.0]];

#[derive(Clone)]
pub struct GltfBuilder {
    pub json: Value,
    pub bin: Vec<u8>,
}

impl GltfBuilder {
    /// One node with one mesh of one primitive, whose positions are accessor 0.
    pub fn from_positions(positions: &[[f32; 3]]) -> Self {
        let json = json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        });
        let mut gltf = Self { json, bin: Vec::new() };
        gltf.add_float_accessor(positions);
        gltf
    }

    /// Appends `entry` to the top-level array `list`, and returns its index.
    pub fn push_entry(&mut self, list: &str, entry: Value) -> usize {
        let list = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([]));
        list.as_array_mut().unwrap().push(entry);
        list.as_array().unwrap().len() - 1
    }

    pub fn add_buffer_view(&mut self, bytes: &[u8]) -> usize {
        let view = json!({"buffer": 0, "byteOffset": self.bin.len(), "byteLength": bytes.len()});
        self.bin.extend(bytes);
        self.bin.resize(self.bin.len().next_multiple_of(4), 0);
        self.push_entry("bufferViews", view)
    }

    pub fn add_accessor<T: bytemuck::Pod, const N: usize>(
        &mut self,
        component_type: u32,
        items: &[[T; N]],
    ) -> usize {
        let view = self.add_buffer_view(bytemuck::cast_slice(items));
        let kind = match N {
            1 => "SCALAR".to_owned(),
            16 => "MAT4".to_owned(),
            _ => format!("VEC{N}"),
        };
        let count = items.len();
        self.push_entry(
            "accessors",
            json!({"bufferView": view, "componentType": component_type, "count": count, "type": kind}),
        )
    }

    pub fn add_float_accessor<const N: usize>(&mut self, items: &[[f32; N]]) -> usize {
        self.add_accessor(5126, items)
    }

    pub fn primitive_mut(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    pub fn set_attribute<const N: usize>(&mut self, name: &str, items: &[[f32; N]]) {
        self.primitive_mut()["attributes"][name] = self.add_float_accessor(items).into();
    }

    pub fn set_indices(&mut self, indices: &[u16]) {
        self.primitive_mut()["indices"] =
            self.add_accessor(5123, indices.as_chunks::<1>().0).into();
    }

    pub fn add_texture(&mut self, file: &[u8]) -> usize {
        let view = self.add_buffer_view(file);
        let image = self.push_entry("images", json!({"bufferView": view}));
        self.push_entry("textures", json!({"source": image}))
    }

    pub fn set_material(&mut self, material: Value) {
        self.primitive_mut()["material"] = self.push_entry("materials", material).into();
    }

    /// Adds an animation with one channel, and keyframes at 0 and 1 seconds.
    pub fn add_animation<const N: usize>(
        &mut self,
        name: &str,
        node: usize,
        path: &str,
        values: &[[f32; N]],
    ) {
        let sampler = json!({"input": self.add_float_accessor(&[[0.0], [1.0]]), "output": self.add_float_accessor(values)});
        let channel = json!({"sampler": 0, "target": {"node": node, "path": path}});
        self.push_entry(
            "animations",
            json!({"name": name, "samplers": [sampler], "channels": [channel]}),
        );
    }

    /// Serializes the JSON, with the buffer at `uri`.
    pub fn to_json_bytes(&self, uri: Value) -> Vec<u8> {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.bin.len(), "uri": uri}]);
        json.to_string().into_bytes()
    }

    pub fn to_embedded_gltf(&self) -> Vec<u8> {
        self.to_json_bytes(encode_data_uri(&self.bin).into())
    }

    pub fn to_glb(&self) -> Vec<u8> {
        let mut text = self.to_json_bytes(Value::Null);
        text.resize(text.len().next_multiple_of(4), b' ');
        let [total, json, bin] = [28 + text.len() + self.bin.len(), text.len(), self.bin.len()]
            .map(|length| (length as u32).to_le_bytes());
        [b"glTF\x02\0\0\0", &total[..], &json, b"JSON", &text, &bin, b"BIN\0", &self.bin].concat()
    }

    #[track_caller]
    pub fn load(&self) -> Loaded {
        load(&[("a.glb", &self.to_glb())])
    }

    #[track_caller]
    pub fn assert_load_fails(&self, expected_substrings: &[&str]) {
        assert_load_fails("a.glb", self.to_glb(), expected_substrings);
    }
}

pub fn encode_data_uri(bytes: &[u8]) -> String {
    format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(bytes))
}

/// A triangle with UVs, and a texture at index 0 for materials to reference.
pub fn create_textured_gltf() -> GltfBuilder {
    let mut gltf = GltfBuilder::from_positions(&TRIANGLE_POSITIONS);
    gltf.set_attribute("TEXCOORD_0", &[[0.0, 0.0], [1.0, 0.0], [0.25, 0.75]]);
    gltf.add_texture(&create_png(RED));
    gltf
}

/// [`SQUARE`] as two triangles, compressed with Draco.
pub fn create_draco_gltf() -> GltfBuilder {
    let mut positions = PointAttribute::new();
    positions.init(GeometryAttributeType::Position, 3, DataType::Float32, false, 4);
    positions.buffer_mut().write(0, bytemuck::cast_slice(&SQUARE));
    let mut mesh = draco_core::Mesh::new();
    mesh.set_num_points(4);
    mesh.add_attribute(positions);
    for face in [[0, 1, 2], [2, 1, 3]] {
        mesh.add_face(face.map(draco_core::PointIndex));
    }
    let (mut encoder, mut compressed) = (MeshEncoder::new(), EncoderBuffer::new());
    encoder.set_mesh(mesh);
    let mut options = EncoderOptions::new();
    options.set_attribute_int(0, "quantization_bits", 11);
    encoder.encode(&options, &mut compressed).unwrap();

    let mut gltf = GltfBuilder::from_positions(&SQUARE);
    gltf.json["accessors"][0]["bufferView"].take();
    gltf.primitive_mut()["extensions"]["KHR_draco_mesh_compression"] = json!({"bufferView": gltf.add_buffer_view(compressed.data()), "attributes": {"POSITION": 0}});
    gltf.json["extensionsRequired"] = json!(["KHR_draco_mesh_compression"]);
    gltf
}

/// [`SQUARE`] as two triangles, compressed with meshoptimizer.
pub fn create_meshopt_gltf() -> GltfBuilder {
    let mut gltf = GltfBuilder::from_positions(&SQUARE);
    gltf.set_indices(&[0; 6]);
    let mut compress_view =
        |view: usize, mut extension: Value, encode: &dyn Fn(&mut [u8]) -> usize| {
            let mut compressed = vec![0; 4096];
            let length = encode(&mut compressed);
            (extension["buffer"], extension["byteOffset"]) = (0.into(), gltf.bin.len().into());
            extension["byteLength"] = length.into();
            gltf.bin.extend(&compressed[..length]);
            gltf.json["bufferViews"][view] =
                json!({"extensions": {"EXT_meshopt_compression": extension}});
        };
    // Each word has an exponent of 0 and an integer mantissa.
    let words = SQUARE.map(|position| position.map(|value| value as u32));
    let extension =
        json!({"mode": "ATTRIBUTES", "filter": "EXPONENTIAL", "count": 4, "byteStride": 12});
    compress_view(0, extension, &|out| {
        vertexcodec::encode_vertex_buffer(out, bytemuck::cast_slice(&words), 4, 12)
    });
    let extension = json!({"mode": "TRIANGLES", "count": 6, "byteStride": 2});
    compress_view(1, extension, &|out| indexcodec::encode_index_buffer(out, &[0, 1, 2, 2, 1, 3]));
    gltf
}

/// A model that uses textures, a skin, a sparse morph target, instancing, a camera, a light and
/// animations.
pub fn create_full_featured_gltf() -> GltfBuilder {
    let mut gltf = create_textured_gltf();
    gltf.set_indices(&[0, 1, 2]);
    gltf.set_attribute("NORMAL", &[[0.0, 0.0, 1.0]; 3]);
    for name in ["TANGENT", "COLOR_0", "WEIGHTS_0"] {
        gltf.set_attribute(name, &[[1.0, 0.0, 0.0, 1.0]; 3]);
    }
    gltf.primitive_mut()["attributes"]["JOINTS_0"] =
        gltf.add_accessor(5121, &[[0u8, 0, 0, 1]; 3]).into();
    let sparse = json!({
        "count": 1,
        "indices": {"bufferView": gltf.add_buffer_view(&[1]), "componentType": 5121},
        "values": {"bufferView": 0, "byteOffset": 12},
    });
    let target = json!({"componentType": 5126, "count": 3, "type": "VEC3", "sparse": sparse});
    gltf.primitive_mut()["targets"] = json!([{"POSITION": gltf.push_entry("accessors", target)}]);
    let texture_transform = json!({"KHR_texture_transform": {"rotation": 0.5, "scale": [2, 3]}});
    gltf.set_material(json!({
        "pbrMetallicRoughness": {
            "baseColorTexture": {"index": 0, "extensions": texture_transform},
            "metallicRoughnessTexture": {"index": 0},
        },
        "normalTexture": {"index": 0, "scale": 2},
        "occlusionTexture": {"index": 0},
        "emissiveFactor": [0.1, 0, 0],
        "alphaMode": "MASK",
    }));
    let inverse_binds = gltf.add_float_accessor(&[glam::Mat4::IDENTITY.to_cols_array(); 2]);
    gltf.json["skins"] = json!([{"joints": [1, 2], "inverseBindMatrices": inverse_binds}]);
    gltf.json["cameras"] = json!([{"type": "perspective", "perspective": {"yfov": 1}}]);
    gltf.json["extensions"]["KHR_lights_punctual"] = json!({"lights": [{"type": "spot"}]});
    gltf.json["nodes"] = json!([
        {"mesh": 0, "skin": 0, "weights": [0.5], "children": [1, 3]},
        {"children": [2], "rotation": [0, 0, 0, 1]},
        {"mesh": 0, "scale": [1, -1, 1], "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}},
        {"camera": 0, "translation": [0, 0, 5], "extensions": {"KHR_lights_punctual": {"light": 0}}},
    ]);
    gltf.add_animation("turn", 1, "rotation", &[[0.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 0.0]]);
    gltf.add_animation("grow", 0, "weights", &[[0.0], [1.0]]);
    gltf
}
