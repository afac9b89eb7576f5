//! Format-preserving editing of a scene file's TOML, including its comments.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use inei::{
    formats::{STUDIO, scene_file::to_serialized_name},
    glam::{DVec3, Vec3},
    scene::{Camera, ColorSpace, Projection},
};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike, Value};
use toml_parser::{Source, lexer::TokenKind};

/// Identifies a TOML table in a scene file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TablePath {
    Root,
    Camera,
    Light(usize),
    Object(usize),
}

#[derive(Clone)]
pub struct Document {
    toml: DocumentMut,
    /// The comments in the text as originally parsed.
    original_comments: Vec<String>,
}

impl Document {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self { toml: text.parse().ok()?, original_comments: extract_comments(text) })
    }

    /// Creates a scene with one object that references `model` in the same directory, lit in
    /// `color_space`.
    pub fn from_model(model: &Path, color_space: ColorSpace) -> Self {
        let mut document = Self { toml: DocumentMut::new(), original_comments: Vec::new() };
        if color_space != ColorSpace::default() {
            document.set(TablePath::Root, "color_space", to_serialized_name(color_space));
        }
        let object = TablePath::Object(document.push_table("object", ""));
        document.set(object, "model", &*model.file_name().unwrap_or_default().to_string_lossy());
        document
    }

    /// Serializes the document. Comments whose key or table was removed are appended at the end.
    pub fn to_toml_text(&self) -> String {
        let mut text = self.toml.to_string();
        let mut comment_counts = HashMap::<String, usize>::new();
        extract_comments(&text)
            .into_iter()
            .for_each(|comment| *comment_counts.entry(comment).or_default() += 1);
        for comment in &self.original_comments {
            match comment_counts.get_mut(comment) {
                Some(count @ 1..) => *count -= 1,
                _ => {
                    text.truncate(text.trim_end().len());
                    text.extend(["\n", comment, "\n"]);
                }
            }
        }
        text
    }

    fn get_table_mut(&mut self, table_path: TablePath) -> Option<&mut dyn TableLike> {
        let root = self.toml.as_item_mut();
        match table_path {
            TablePath::Root => root,
            TablePath::Camera => root["camera"].or_insert(Item::Table(Table::new())),
            TablePath::Light(index) => root.as_table_mut()?.get_mut("light")?.get_mut(index)?,
            TablePath::Object(index) => root.as_table_mut()?.get_mut("object")?.get_mut(index)?,
        }
        .as_table_like_mut()
    }

    pub fn set(&mut self, table_path: TablePath, key: &str, value: impl Into<Value>) {
        let Some(table) = self.get_table_mut(table_path) else { return };
        let mut value = value.into();
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old_value) => {
                *value.decor_mut() = old_value.decor().clone();
                *old_value = value;
            }
            None => drop(table.insert(key, value.into())),
        }
    }

    pub fn remove_keys(&mut self, table_path: TablePath, keys: &[&str]) {
        if let Some(table) = self.get_table_mut(table_path) {
            keys.iter().for_each(|key| drop(table.remove(key)));
        }
    }

    /// Returns the number of tables in the array `array_key` (`light` or `object`).
    pub fn count_tables(&self, array_key: &str) -> usize {
        (0..)
            .take_while(|&index| {
                self.toml.get(array_key).and_then(|array| array.get(index)).is_some()
            })
            .count()
    }

    /// Appends an empty table to the array `array_key`, preceded by `comment` if that is non-empty.
    /// Returns its index.
    pub fn push_table(&mut self, array_key: &str, comment: &str) -> usize {
        match self.toml[array_key].or_insert(ArrayOfTables::new().into()) {
            Item::ArrayOfTables(tables) => {
                let mut table = Table::new();
                if !comment.is_empty() {
                    table.decor_mut().set_prefix(format!("\n{comment}\n"));
                }
                tables.push(table);
            }
            Item::Value(Value::Array(tables)) => tables.push(toml_edit::InlineTable::new()),
            _ => {}
        }
        self.count_tables(array_key).saturating_sub(1)
    }

    pub fn remove_table(&mut self, array_key: &str, index: usize) {
        match self.toml.get_mut(array_key) {
            Some(Item::ArrayOfTables(tables)) if index < tables.len() => drop(tables.remove(index)),
            Some(Item::Value(Value::Array(tables))) if index < tables.len() => {
                drop(tables.remove(index))
            }
            _ => {}
        }
    }

    /// Returns the index of the table in `array_key` that is preceded by `comment`.
    pub fn find_table_by_comment(&self, array_key: &str, comment: &str) -> Option<usize> {
        let mut tables = self.toml.get(array_key)?.as_array_of_tables()?.iter();
        tables.position(|table| {
            table
                .decor()
                .prefix()
                .and_then(|raw| raw.as_str())
                .is_some_and(|text| text.contains(comment))
        })
    }

    pub fn set_on_all_objects(&mut self, key: &str, value: &str) {
        (0..self.count_tables("object"))
            .for_each(|index| self.set(TablePath::Object(index), key, value));
    }

    /// Sets `key` on each object in `object_indices` that references a model and does not already
    /// define `key`.
    pub fn set_model_default(&mut self, object_indices: &[usize], key: &str, value: &str) {
        for &index in object_indices {
            let table = self.get_table_mut(TablePath::Object(index));
            if table.is_some_and(|table| table.contains_key("model") && !table.contains_key(key)) {
                self.set(TablePath::Object(index), key, value);
            }
        }
    }

    pub fn set_camera(&mut self, camera: &Camera) {
        // Keep full precision, so that the saved scene renders pixel-identically.
        let to_exact_array = |vector: DVec3| Array::from_iter(vector.to_array());
        self.set(TablePath::Camera, "position", to_exact_array(camera.position));
        self.set(TablePath::Camera, "target", to_exact_array(camera.target));
        self.set(TablePath::Camera, "up", to_exact_array(camera.up));
        let (key, value, conflicting_key) = match camera.projection {
            Projection::Perspective { fov } => ("fov", fov, "orthographic"),
            Projection::Pinhole { focal, .. } => {
                ("fov", 2.0 * (0.5 / focal.y).atan().to_degrees(), "orthographic")
            }
            Projection::Orthographic { height } => ("orthographic", height, "fov"),
        };
        self.set(TablePath::Camera, key, value);
        self.remove_keys(TablePath::Camera, &[conflicting_key]);
    }

    /// Rewrites relative paths for a move from `source_directory` to `target_directory`, both
    /// absolute.
    pub fn rebase_paths(&mut self, source_directory: &Path, target_directory: &Path) {
        let lights =
            (0..self.count_tables("light")).map(|index| (TablePath::Light(index), None, "image"));
        let objects = (0..self.count_tables("object")).map(TablePath::Object);
        let objects = objects.flat_map(|table_path| {
            [(table_path, None, "model"), (table_path, Some("material"), "texture")]
        });
        for (table_path, subtable_key, key) in lights
            .chain(objects)
            .chain([(TablePath::Root, None, "environment")])
            .filter(|_| source_directory != target_directory)
        {
            let table = match subtable_key {
                None => self.get_table_mut(table_path),
                Some(subtable_key) => self
                    .get_table_mut(table_path)
                    .and_then(|table| table.get_mut(subtable_key)?.as_table_like_mut()),
            };
            if let Some(value) = table.and_then(|table| table.get_mut(key)?.as_value_mut())
                && let Some(path) =
                    value.as_str().map(|path| PathBuf::from(path.replace('\\', "/")))
                && path.is_relative()
                && (key, path.to_str()) != ("environment", Some(STUDIO))
            {
                let rebased_path = pathdiff::diff_paths(source_directory, target_directory)
                    .unwrap_or_else(|| source_directory.into())
                    .join(path);
                let decor = value.decor().clone();
                *value = rebased_path.to_string_lossy().replace('\\', "/").into();
                *value.decor_mut() = decor;
            }
        }
    }
}

fn extract_comments(text: &str) -> Vec<String> {
    let tokens = Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    tokens
        .map(|token| text[token.span().start()..token.span().end()].trim_end().to_owned())
        .collect()
}

/// Rounds `value` to the precision of four significant digits of `scale`.
pub fn round_to_scale(value: f64, scale: f64) -> f64 {
    let decimals = (3.0 - scale.abs().log10().floor()).clamp(0.0, 30.0) as usize;
    format!("{value:.decimals$}").parse().unwrap_or(value) + 0.0
}

pub fn vector_to_toml(vector: DVec3, scale: f64) -> Array {
    vector.to_array().into_iter().map(|value| round_to_scale(value, scale)).collect()
}

pub fn color_to_toml(color: Vec3) -> Array {
    vector_to_toml(color.as_dvec3(), 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCENE: &str = "# The title\n\n[[light]] # key\ntype = 'spot'\nposition = [ # x\n  1, 2, 3] # metres\nimage = 'a #1.png'\n\n# The hero\n[[object]]\nmodel = 'models/hero.obj'\nmaterial = { texture = '/maps/wood.png' }\n";

    #[test]
    fn edit_preserves_surrounding_text() {
        let mut document = Document::parse(SCENE).unwrap();
        assert_eq!(document.to_toml_text(), SCENE);
        document.set(TablePath::Light(0), "type", "point");
        assert_eq!(document.to_toml_text(), SCENE.replace("'spot'", "\"point\""));
    }

    #[test]
    fn edits_preserve_comments() {
        let mut document = Document::parse(SCENE).unwrap();
        document.set(TablePath::Light(0), "position", vector_to_toml(DVec3::splat(0.123_456), 1.0));
        assert!(document.to_toml_text().contains("position = [0.123, 0.123, 0.123] # metres"));
        document.remove_table("light", 0);
        let mut remaining_comments = extract_comments(&document.to_toml_text());
        remaining_comments.sort();
        assert_eq!(remaining_comments, ["# The hero", "# The title", "# key", "# metres", "# x"]);
        assert_eq!(Document::parse(&document.to_toml_text()).unwrap().count_tables("light"), 0);
    }

    #[test]
    fn inline_arrays_are_edited_like_arrays_of_tables() {
        let mut document = Document::parse("light = [{ type = 'point' }]\n").unwrap();
        let light_index = document.push_table("light", "");
        document.set(TablePath::Light(light_index), "shadow", true);
        document.remove_table("light", 0);
        assert_eq!(document.to_toml_text().replace(' ', ""), "light=[{shadow=true}]\n");
    }

    #[test]
    fn relative_paths_are_rebased() {
        let mut document = Document::parse(SCENE).unwrap();
        document.rebase_paths(Path::new("/home/a/scenes"), Path::new("/home/a/out/new"));
        let text = document.to_toml_text();
        assert!(
            text.contains("\"../../scenes/models/hero.obj\"")
                && text.contains("\"../../scenes/a #1.png\""),
            "{text}"
        );
        assert!(text.contains("'/maps/wood.png'"), "{text}");
    }
}
