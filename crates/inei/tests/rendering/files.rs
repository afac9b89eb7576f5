//! Image encoding and file output.

use std::{fs, io};

use inei::{Format, Options};

use crate::support::*;

fn render_sphere(background: &str) -> inei::Picture {
    let options =
        Options { background: Some(background.parse().unwrap()), ..options_with_size(70, 45) };
    render_with_options(
        &parse_scene("[[object]]\nshape = { type = 'sphere', radius = 1, rainbow = true }"),
        &options,
    )
}

#[test]
fn png_and_webp_are_lossless() {
    for picture in [render_sphere("white"), render_sphere("transparent")] {
        for format in [Format::Png, Format::WebP] {
            let decoded = image::load_from_memory(&picture.encode(format).unwrap()).unwrap();
            assert_eq!(decoded.color().has_alpha(), !picture.is_opaque());
            assert_eq!(decoded.to_rgba8().as_raw(), picture.pixels().as_flattened());
        }
    }
}

#[test]
fn jpeg_has_low_error_and_rejects_alpha() {
    let picture = render_sphere("teal");
    let decoded =
        image::load_from_memory(&picture.encode(Format::Jpeg).unwrap()).unwrap().to_rgba8();
    let pairs = decoded.as_raw().iter().zip(picture.pixels().as_flattened());
    assert!(pairs.map(|(a, b)| usize::from(a.abs_diff(*b))).sum::<usize>() < 2 * decoded.len());
    assert!(
        render_sphere("transparent")
            .encode(Format::Jpeg)
            .unwrap_err()
            .to_string()
            .contains("transparency")
    );
}

#[test]
fn failed_write_preserves_existing_file_and_removes_temporary_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out.png");
    fs::write(&path, "earlier").unwrap();
    let result = inei::write_atomically(&path, |file| {
        file.write_all(&[0; 100_000]).and(Err(io::ErrorKind::StorageFull.into()))
    });
    assert!(result.unwrap_err().to_string().contains("out.png"));
    assert_eq!(fs::read(&path).unwrap(), b"earlier");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn save_follows_symlink_and_preserves_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = tempfile::tempdir().unwrap();
    let (target, link) = (directory.path().join("target.png"), directory.path().join("link.png"));
    fs::write(&target, "earlier").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    render_sphere("white").save(&link).unwrap();
    assert!(link.is_symlink() && fs::read(&target).unwrap().starts_with(b"\x89PNG"));
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
}
