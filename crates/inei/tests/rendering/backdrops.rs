//! Shadows on large floors stay sharp, and the floors still cast shadows.

use inei::{
    Scene,
    glam::{DAffine3, DVec3, Vec3},
    scene::{Mesh, Model, Object, Primitives, Vertex},
};

use crate::support::*;

const SUN: &str = "[[light]]\ntype = 'directional'\ndirection = [2.5, -1, 1]\nshadow = true\n";
const AWNING: &str = "[[object]]\nshape = { type = 'plane', size = 2 }\ntranslate = [0, 1, 0]\n";

/// A box whose top face is at y = 0. The faces whose normals are in `omitted` are left out.
fn create_box(size: [f64; 3], omitted: &[Vec3]) -> Object {
    let normals = Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]);
    let faces = normals.filter(|normal| !omitted.contains(normal)).flat_map(|normal| {
        let tangent = Vec3::new(normal.y, normal.z, normal.x);
        [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)].map(|(u, v)| {
            let position = (normal + tangent * u + normal.cross(tangent) * v - Vec3::Y) / 2.0;
            Vertex { position, normal, uv: [u, v].into() }
        })
    });
    let vertices: Vec<_> = faces.collect();
    let firsts = (0..vertices.len() as u32).step_by(4);
    let triangles = firsts.flat_map(|a| [[a, a + 1, a + 2], [a, a + 2, a + 3]]).collect();
    let mut model = Model::from(Mesh::new(vertices, Vec::new(), Primitives::Triangles(triangles)));
    model.parts[0].transform = DAffine3::from_scale(size.into());
    model.into()
}

fn create_scene(text: &str, floor: Object) -> Scene {
    let mut scene = parse_top_down_scene(&format!("{SUN}{AWNING}{text}"));
    scene.objects.push(floor);
    scene
}

#[test]
fn any_large_floor_gives_the_shadow_that_a_small_plane_does() {
    let expected = render(&parse_top_down_scene(&format!("{SUN}{AWNING}{FLOOR}")));
    let slab = create_box([200.0, 0.2, 200.0], &[]);
    let plane = parse_scene(&FLOOR.replace("10", "200")).objects.remove(0);
    let add_normal_map = |floor: &Object| {
        let mut floor = floor.clone();
        floor.parts[0].material.normal_texture = create_texture(2, 2, |_, _| [128, 128, 255, 255]);
        floor
    };
    let cube = create_box([200.0; 3], &[]);
    let floors = [add_normal_map(&slab), add_normal_map(&plane), slab, cube];
    for (index, floor) in floors.into_iter().enumerate() {
        let fraction = compute_diff_fraction(&render(&create_scene("", floor)), &expected, 12);
        assert!(fraction < 0.001, "{fraction} of pixels differ on floor {index}");
    }
}

#[test]
fn a_slab_shadows_what_is_under_it() {
    let under = "[[object]]\nshape = { type = 'plane', size = 10 }\ntranslate = [0, -1, 0]\n";
    let mut scene = create_scene(under, create_box([200.0, 0.2, 200.0], &[]));
    let camera = scene.camera.as_mut().unwrap();
    (camera.position.y, camera.target.y) = (-0.5, -1.0);
    assert_floor_colors(&render(&scene), |_| Some(DVec3::ZERO));
}

#[test]
fn the_inside_of_a_large_box_stays_in_its_shadow() {
    let mut closed = create_box([200.0, 30.0, 200.0], &[]);
    closed.position.y = 29.0;
    let mut open = create_box([20.0, 30.0, 20.0], &[Vec3::Y]);
    open.position.y = 15.0;
    for room in [closed, open] {
        assert_floor_colors(&render(&create_scene("", room)), |_| Some(DVec3::ZERO));
    }
}
