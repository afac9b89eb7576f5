//! Property tests: the parsed mesh is independent of syntax variants and chunk boundaries.

use std::path::Path;

use glam::{DVec3, Vec2, Vec3};
use proptest::{collection::vec, prelude::*, sample::Index};

use crate::{
    diagnostics::Diagnostics, geometry::INVALID_INDEX, scanner::Scanner,
    seeded::create_seeded_config,
};

type Corner = (DVec3, Option<Vec2>, Option<Vec3>);

/// A triangle and the name of its material.
type Triangle = ([Corner; 3], Option<Vec<u8>>);

#[derive(Clone, Debug)]
enum Statement {
    Position([i16; 3]),
    Uv([i16; 2]),
    Normal([i16; 3]),
    Material(u8),
    Face { corners: Vec<[Index; 3]>, has_uvs: bool, has_normals: bool, has_shared_indices: bool },
}

fn create_statement_strategy() -> impl Strategy<Value = Statement> {
    let face = (vec(any::<[Index; 3]>(), 3..7), any::<[bool; 3]>()).prop_map(
        |(corners, [has_uvs, has_normals, has_shared_indices])| Statement::Face {
            corners,
            has_uvs,
            has_normals,
            has_shared_indices,
        },
    );
    prop_oneof![
        3 => any::<[i16; 3]>().prop_map(Statement::Position),
        2 => any::<[i16; 2]>().prop_map(Statement::Uv),
        2 => any::<[i16; 3]>().prop_map(Statement::Normal),
        1 => (0..3u8).prop_map(Statement::Material),
        4 => face,
    ]
}

/// Writes OBJ statements, using `choices` to select among equivalent syntax variants.
struct ObjWriter {
    text: String,
    choices: std::iter::Cycle<std::vec::IntoIter<u8>>,
}

impl ObjWriter {
    fn choose_variant<T: Clone>(&mut self, options: &[T]) -> T {
        options[usize::from(self.choices.next().unwrap()) % options.len()].clone()
    }

    fn write_line(&mut self, keyword: &str, tokens: Vec<String>) {
        let indent = self.choose_variant(&["", "", " ", "\t"]);
        self.text += indent;
        let keyword = self.choose_variant(&[keyword.to_owned(), keyword.to_uppercase()]);
        self.text += &keyword;
        for token in tokens {
            let separator = self.choose_variant(&[" ", " ", "  ", "\t", " \\\n", " \\ \r\n  "]);
            self.text += separator;
            self.text += &token;
        }
        let end = self.choose_variant(&[
            "\n",
            "\r\n",
            "\r",
            " \n",
            "\n\n",
            "\n# f 1 2 C:\\\n",
            "\ng a \\\n b\n",
        ]);
        self.text += end;
    }

    fn write_numbers<const N: usize>(&mut self, keyword: &str, sixteenths: [i16; N]) -> [f64; N] {
        let values = sixteenths.map(|n| f64::from(n) / 16.0);
        let format_number =
            |x: f64| self.choose_variant(&[format!("{x}"), format!("{x:e}"), format!("{x:+.6}")]);
        let tokens = values.map(format_number).to_vec();
        self.write_line(keyword, tokens);
        values
    }

    fn format_index(&mut self, index: usize, count: usize) -> String {
        self.choose_variant(&[
            format!("{}", index + 1),
            format!("{:09}", index + 1),
            format!("-{}", count - index),
        ])
    }
}

/// Returns the OBJ text and the expected triangles.
fn write_obj(statements: &[Statement], choices: Vec<u8>) -> (String, Vec<Triangle>) {
    let mut writer = ObjWriter { text: String::new(), choices: choices.into_iter().cycle() };
    let (mut positions, mut uvs, mut normals) = (Vec::new(), Vec::new(), Vec::new());
    let mut material = None;
    let mut triangles = Vec::new();
    let initial_statements =
        [Statement::Position([1; 3]), Statement::Uv([2; 2]), Statement::Normal([3; 3])];
    // UVs or normals that no face indexes would be matched to the vertices in order.
    let face = Statement::Face {
        corners: Vec::new(),
        has_uvs: true,
        has_normals: true,
        has_shared_indices: false,
    };
    for statement in initial_statements.iter().chain(statements).chain([&face]) {
        match statement {
            Statement::Position(p) => positions.push(DVec3::from(writer.write_numbers("v", *p))),
            Statement::Uv(uv) => {
                uvs.push(Vec2::from(writer.write_numbers("vt", *uv).map(|x| x as f32)))
            }
            Statement::Normal(n) => {
                normals.push(DVec3::from(writer.write_numbers("vn", *n)).as_vec3())
            }
            Statement::Material(number) => {
                writer.write_line("usemtl", vec![format!("paint #{number}")]);
                material = Some(format!("paint #{number}").into_bytes());
            }
            Statement::Face { corners, has_uvs, has_normals, has_shared_indices } => {
                let counts = [positions.len(), uvs.len(), normals.len()];
                let mut chosen: Vec<[usize; 3]> = corners
                    .iter()
                    .map(|selectors| match has_shared_indices {
                        true => [selectors[0].index(counts.into_iter().min().unwrap()); 3],
                        false => std::array::from_fn(|i| selectors[i].index(counts[i])),
                    })
                    .collect();
                chosen.resize(chosen.len().max(3), [0; 3]);
                let (tokens, ring): (Vec<String>, Vec<Corner>) = chosen
                    .into_iter()
                    .map(|indices| {
                        let [p, t, n] =
                            [0, 1, 2].map(|i| writer.format_index(indices[i], counts[i]));
                        let token = match (has_uvs, has_normals) {
                            (true, true) => format!("{p}/{t}/{n}"),
                            (true, false) => {
                                writer.choose_variant(&[format!("{p}/{t}"), format!("{p}/{t}/")])
                            }
                            (false, true) => format!("{p}//{n}"),
                            (false, false) => writer.choose_variant(&[format!("{p}//"), p]),
                        };
                        let [p, t, n] = indices;
                        (
                            token,
                            (
                                positions[p],
                                has_uvs.then(|| uvs[t]),
                                has_normals.then(|| normals[n]),
                            ),
                        )
                    })
                    .unzip();
                writer.write_line("f", tokens);
                triangles.extend(
                    ring[1..].windows(2).map(|e| ([ring[0], e[0], e[1]], material.clone())),
                );
            }
        }
    }
    (writer.text, triangles)
}

fn read_triangles(text: &str, chunk_bytes: u64) -> Result<Vec<Triangle>, crate::Error> {
    let mut diagnostics = Diagnostics::default();
    let obj =
        super::read(Path::new("a.obj"), &text.as_bytes().into(), chunk_bytes, &mut diagnostics)?;
    assert_eq!(diagnostics.into_repairs_and_warnings(), (Vec::new(), Vec::new()));
    let geometry = &obj.geometry;
    let triangles = geometry.triangles.iter_runs().flat_map(|(run, range)| {
        let name = run.material.checked_sub(1).map(|index| obj.materials[index as usize].clone());
        range.map(move |triangle| {
            let corners = geometry.triangles.get_corners(triangle).map(|corner| {
                let uv = (corner.uv != INVALID_INDEX).then(|| geometry.uvs[corner.uv as usize]);
                let normal = (corner.normal != INVALID_INDEX)
                    .then(|| geometry.normals[corner.normal as usize]);
                (geometry.positions[corner.position as usize], uv, normal)
            });
            (corners, name.clone())
        })
    });
    Ok(triangles.collect())
}

proptest! {
    #![proptest_config(create_seeded_config(256))]

    #[test]
    fn result_is_independent_of_syntax_and_chunk_size(
        statements in vec(create_statement_strategy(), 0..60),
        choices in vec(any::<u8>(), 1..200),
        chunk_bytes in 1..400u64,
    ) {
        let (text, expected) = write_obj(&statements, choices);
        prop_assert_eq!(read_triangles(&text, chunk_bytes).unwrap(), expected);
    }

    #[test]
    fn invalid_index_reports_its_line_for_any_chunk_size(
        preceding_count in 0..50usize,
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        index in prop::sample::select(vec!["0", "999", "-999", "99999999999"]),
        chunk_bytes in 1..100u64,
    ) {
        let vertices = |count| "v 1 2 3\n".repeat(count);
        let text = format!("{}f 1 2 {index}\n{}", vertices(preceding_count), vertices(3));
        let error = read_triangles(&text.replace('\n', line_end), chunk_bytes).unwrap_err();
        prop_assert_eq!(error.line(), Some(preceding_count + 1));
    }

    #[test]
    fn parse_u32_stops_at_any_non_digit(number: u32, shift in 0..32u32, suffix in vec(any::<u8>(), 0..9)) {
        prop_assume!(!suffix.first().is_some_and(u8::is_ascii_digit));
        let digits = (number >> shift).to_string();
        let text = [digits.as_bytes(), &suffix].concat();
        let mut scanner = Scanner::new(&text);
        prop_assert_eq!((scanner.parse_u32(), scanner.offset), (Some(number >> shift), digits.len()));
    }
}
