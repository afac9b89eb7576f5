//! Writes a small test model as PMX or PMD: two front-facing triangles with separate materials,
//! skinned to a hand bone that is listed before its parent arm bone.

use encoding_rs::SHIFT_JIS;

/// Vertex positions in MMD's left-handed coordinates.
const POSITIONS: [[f32; 3]; 4] =
    [[0.0, 0.0, 1.0], [0.0, 1.0, 1.0], [1.0, 0.0, 1.0], [1.0, 1.0, 1.0]];
const INDICES: [u32; 6] = [0, 1, 2, 2, 1, 3];
const BONES: [(&str, [f32; 3]); 2] = [("右手首", [0.1, 1.7, 0.3]), ("右腕", [1e-9, 13.3, -0.7])];

#[derive(Clone)]
pub struct MmdFixture {
    /// This field and the next five apply to the second material.
    pub texture: &'static str,
    pub sphere: &'static str,
    pub opacity: f32,
    pub index_count: u32,
    /// The material flags. This field and the next three apply to PMX only.
    pub flags: u8,
    pub sphere_mode: u8,
    pub is_utf8: bool,
    pub index_size: usize,
    /// The parent index of the arm bone.
    pub parent: u32,
}

impl Default for MmdFixture {
    fn default() -> Self {
        Self {
            texture: "",
            sphere: "",
            opacity: 1.0,
            index_count: 3,
            flags: 0x1c,
            sphere_mode: 2,
            is_utf8: false,
            index_size: 1,
            parent: u32::MAX,
        }
    }
}

#[derive(Default)]
struct ByteWriter(Vec<u8>);

impl ByteWriter {
    fn write_bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    fn write_uint(&mut self, size: usize, value: u32) -> &mut Self {
        self.write_bytes(&value.to_le_bytes()[..size])
    }

    fn write_floats(&mut self, floats: &[f32]) -> &mut Self {
        self.write_bytes(bytemuck::cast_slice(floats))
    }

    /// Writes a position, normal and UV.
    fn write_vertex(&mut self, position: [f32; 3]) -> &mut Self {
        self.write_floats(&position).write_floats(&[0.0, 0.0, -1.0, 0.5, 0.25])
    }

    /// Writes a fixed-size PMD text field, padded with 0xFD as MMD does.
    fn write_text_field(&mut self, size: usize, text: &str) -> &mut Self {
        let mut field = [&SHIFT_JIS.encode(text).0[..], &[0]].concat();
        field.resize(size, 0xfd);
        self.write_bytes(&field)
    }
}

impl MmdFixture {
    fn encode_texts(&self, texts: &[&str]) -> Vec<u8> {
        let mut writer = ByteWriter::default();
        for text in texts {
            let utf16_bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let bytes = if self.is_utf8 { text.as_bytes() } else { &utf16_bytes };
            writer.write_uint(4, bytes.len() as u32).write_bytes(bytes);
        }
        writer.0
    }

    pub fn to_pmx(&self) -> Vec<u8> {
        let (mut writer, size) = (ByteWriter::default(), self.index_size);
        writer
            .write_bytes(b"PMX ")
            .write_floats(&[2.1])
            .write_bytes(&[8, self.is_utf8.into(), 2])
            .write_bytes(&[size as u8; 6]);
        writer.write_bytes(&self.encode_texts(&["人形", "doll", "", ""])).write_uint(4, 4);
        for (kind, position) in POSITIONS.into_iter().enumerate() {
            writer
                .write_vertex(position)
                .write_floats(&[0.5, 0.125, 0.0, 1.0])
                .write_floats(&[9.0; 4]);
            writer.write_bytes(&[kind as u8]).write_uint(size, 0);
            match kind {
                0 => &mut writer,
                1 => writer.write_uint(size, 1).write_floats(&[0.25]),
                2 => writer
                    .write_uint(size, 1)
                    .write_uint(size, !0)
                    .write_uint(size, !0)
                    .write_floats(&[1.0, 3.0, 5.0, 0.0]),
                _ => writer.write_uint(size, 1).write_floats(&[0.25]).write_floats(&[0.0; 9]),
            };
            writer.write_floats(&[if kind == 3 { 0.0 } else { 1.0 }]);
        }
        writer.write_uint(4, 6);
        INDICES.iter().for_each(|&index| _ = writer.write_uint(size, index));
        writer
            .write_uint(4, 2)
            .write_bytes(&self.encode_texts(&[self.texture, self.sphere]))
            .write_uint(4, 2);
        for (shininess, opacity, flags, texture, sphere_mode, index_count) in [
            (0.0, 1.0, 0, !0, 0, 3),
            (8.0, self.opacity, self.flags, 0, self.sphere_mode, self.index_count),
        ] {
            writer
                .write_bytes(&self.encode_texts(&["肌", ""]))
                .write_floats(&[1.0, 0.5, 0.0, opacity]);
            writer.write_floats(&[0.5, 0.5, 0.5, shininess, 0.5, 0.2, 0.1]).write_bytes(&[flags]);
            writer
                .write_floats(&[0.0, 0.0, 0.0, 1.0, 0.5])
                .write_uint(size, texture)
                .write_uint(size, 1);
            writer
                .write_bytes(&[sphere_mode, 1, 2])
                .write_bytes(&self.encode_texts(&[""]))
                .write_uint(4, index_count);
        }
        writer.write_uint(4, 2);
        let [hand, arm] = BONES.map(|(name, position)| {
            [&self.encode_texts(&[name, ""]), bytemuck::cast_slice(&position)].concat()
        });
        writer
            .write_bytes(&hand)
            .write_uint(size, 1)
            .write_uint(4, 0)
            .write_uint(2, 0)
            .write_floats(&[0.0; 3]);
        // The arm has every optional field, and an IK chain of one limited link.
        writer
            .write_bytes(&arm)
            .write_uint(size, self.parent)
            .write_uint(4, 0)
            .write_uint(2, 0x2f21);
        writer
            .write_bytes(&vec![0; 3 * size + 52])
            .write_uint(4, 1)
            .write_uint(size, 0)
            .write_bytes(&[1])
            .write_floats(&[0.0; 6]);
        writer
            .write_uint(4, 3)
            .write_bytes(&self.encode_texts(&["笑い", ""]))
            .write_bytes(&[1, 1])
            .write_uint(4, 1);
        writer.write_uint(size, 3).write_floats(&[0.0, 0.0, 2.0]);
        writer
            .write_bytes(&self.encode_texts(&["照れ", ""]))
            .write_bytes(&[1, 8])
            .write_uint(4, 1)
            .write_bytes(&vec![0; size + 113]);
        writer
            .write_bytes(&self.encode_texts(&["", "all"]))
            .write_bytes(&[1, 0])
            .write_uint(4, 1)
            .write_uint(size, 0)
            .write_floats(&[0.5]);
        writer.0
    }

    /// Encodes the model as PMD, without English names or toon ramp names.
    pub fn to_pmd(&self) -> Vec<u8> {
        let mut writer = ByteWriter::default();
        writer
            .write_bytes(b"Pmd")
            .write_floats(&[1.0])
            .write_text_field(20, "人形")
            .write_text_field(256, "")
            .write_uint(4, 4);
        for (index, position) in POSITIONS.into_iter().enumerate() {
            writer
                .write_vertex(position)
                .write_uint(2, 0)
                .write_uint(2, 1)
                .write_bytes(&[25, (index == 3).into()]);
        }
        writer.write_uint(4, 6);
        INDICES.iter().for_each(|&index| _ = writer.write_uint(2, index));
        let names = [self.texture, self.sphere].join("*");
        writer.write_uint(4, 2);
        for (shininess, opacity, edge_flag, names, index_count) in [
            (0.0, 1.0, 0, "", 3),
            (8.0, self.opacity, 1, names.trim_matches('*'), self.index_count),
        ] {
            writer.write_floats(&[1.0, 0.5, 0.0, opacity, shininess, 0.5, 0.5, 0.5, 0.5, 0.2, 0.1]);
            writer
                .write_bytes(&[2, edge_flag])
                .write_uint(4, index_count)
                .write_text_field(20, names);
        }
        writer.write_uint(2, 2);
        for ((name, position), parent) in BONES.into_iter().zip([1, self.parent]) {
            writer
                .write_text_field(20, name)
                .write_uint(2, parent)
                .write_bytes(&[0; 5])
                .write_floats(&position);
        }
        writer.write_uint(2, 1).write_bytes(&[0, 0, 0, 0, 1]).write_bytes(&[0; 8]).write_uint(2, 2);
        writer
            .write_text_field(20, "base")
            .write_uint(4, 1)
            .write_bytes(&[0])
            .write_uint(4, 3)
            .write_floats(&POSITIONS[3]);
        writer
            .write_text_field(20, "笑い")
            .write_uint(4, 1)
            .write_bytes(&[1])
            .write_uint(4, 0)
            .write_floats(&[0.0, 0.0, 2.0]);
        writer.write_bytes(&[0; 6]);
        writer.0
    }

    pub fn to_files(&self) -> [(&'static str, Vec<u8>); 2] {
        [("a.pmx", self.to_pmx()), ("a.pmd", self.to_pmd())]
    }
}
