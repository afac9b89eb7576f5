//! Automatic framing includes only visible geometry.

use std::sync::Arc;

use inei::{
    Options, Scene,
    glam::{DAffine3, DVec3, Vec3},
    scene::{AlphaMode, Mesh, Model, Object, Primitives, Segments, Shape, Submesh, Vertex},
};

use crate::support::*;

fn create_scene(parts: Vec<Submesh>) -> Scene {
    Scene { objects: vec![Model { parts, ..Model::default() }.into()], ..Scene::default() }
}

fn create_sphere(center: DVec3) -> Submesh {
    let mesh = Arc::new(Shape::Sphere { radius: 1.0 }.mesh(None, false));
    Submesh {
        transform: DAffine3::from_translation(center),
        ..Submesh::new(mesh, Default::default())
    }
}

fn create_cloud(positions: impl Iterator<Item = Vec3>) -> Scene {
    let vertices: Vec<_> =
        positions.map(|position| Vertex { position, ..Vertex::default() }).collect();
    let points = Primitives::Points((0..vertices.len() as u32).collect());
    create_scene(Model::from(Mesh::new(vertices, Vec::new(), points)).parts)
}

/// Points of a lattice that fills the unit cube.
fn generate_lattice() -> impl Iterator<Item = Vec3> {
    (0..8000).map(|index| Vec3::from([1, 20, 400].map(|step| (index / step % 20) as f32 / 19.0)))
}

#[test]
fn invisible_parts_change_neither_the_image_nor_fit() {
    type Edit = fn(&mut Submesh);
    let edits: [(&str, Edit); 6] = [
        ("opacity 0", |part| part.material.opacity = 0.0),
        ("below the cutoff", |part| {
            (part.material.opacity, part.material.alpha_mode) = (0.3, AlphaMode::Mask(0.5));
        }),
        ("transparent texture", |part| {
            part.material.texture = create_texture(2, 2, |_, _| [9, 9, 9, 0])
        }),
        ("vertex alpha 0", |part| {
            let mut data = part.mesh.data().clone();
            data.colors = vec![[1.0, 1.0, 1.0, 0.0]; data.vertices.len()];
            part.mesh = Arc::new(data.into());
        }),
        ("scale 0", |part| part.transform *= DAffine3::from_scale(DVec3::ZERO)),
        ("scale 0 on two axes", |part| part.transform *= DAffine3::from_scale(DVec3::Y)),
    ];
    let fit = |mut object: Object| {
        object.fit(3.0);
        object.placement
    };
    let expected = create_scene(vec![create_sphere(DVec3::ZERO)]);
    for (name, edit) in edits {
        let mut invisible = create_sphere(DVec3::new(9.0, -7.0, 2.0));
        edit(&mut invisible);
        let scene = create_scene(vec![create_sphere(DVec3::ZERO), invisible]);
        assert_eq!(compute_diff_fraction(&render(&scene), &render(&expected), 0), 0.0, "{name}");
        assert_eq!(fit(scene.objects[0].clone()), fit(expected.objects[0].clone()), "{name}");
    }
}

#[test]
fn triangles_that_a_texture_hides_are_not_framed() {
    let plane = Shape::Plane { size: 8.0 }.mesh(Some(Segments { rows: 1, columns: 4 }), false);
    let mut card = Submesh::new(Arc::new(plane), Default::default());
    card.material.texture =
        create_texture(256, 256, |x, _| [9, 9, 9, if x < 100 { 255 } else { 0 }]);
    let bounds = Object::bounds_over(&create_scene(vec![card]).objects, &[0.0], DAffine3::IDENTITY);
    assert_eq!((bounds.min.x, bounds.max.x), (-4.0, 0.0));
}

#[test]
fn a_part_scaled_to_almost_zero_is_not_framed() {
    let mut tiny = create_sphere(DVec3::X * 50.0);
    tiny.transform *= DAffine3::from_scale(DVec3::splat(1e-6));
    let [camera, expected] = [vec![tiny], Vec::new()].map(|mut parts| {
        parts.push(create_sphere(DVec3::ZERO));
        Options::default().camera(&create_scene(parts))
    });
    assert_eq!(camera, expected);
}

#[test]
fn only_few_and_far_points_of_a_cloud_are_outliers() {
    let get_camera = |extra: Vec<Vec3>| {
        Options::default().camera(&create_cloud(generate_lattice().chain(extra)))
    };
    let expected = get_camera(Vec::new());
    let outliers = vec![Vec3::new(300.0, 40.0, -90.0), Vec3::new(-15.0, 22.0, 6.0)];
    assert_eq!(get_camera(outliers), expected);
    assert!(get_camera(vec![Vec3::Y * 2.0]).target.y > expected.target.y + 0.3);
    let second_cloud = generate_lattice().step_by(10).map(|position| position + Vec3::X * 30.0);
    assert!(get_camera(second_cloud.collect()).target.x > 10.0);
}
