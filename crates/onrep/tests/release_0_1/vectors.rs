//! The types of glam 0.34 and mint 0.5, as fields and in `vectors.json`.

use onrep::prelude::*;
use onrep::save::Load;

#[derive(Actor, Debug, Default, PartialEq)]
pub struct Probe {
    #[rep(position, interpolate, quantise = 0.01)]
    at: glam::Vec3,
    #[rep(rotation = 12, interpolate)]
    turn: glam::Quat,
    #[rep]
    others: (glam::Vec2, glam::Vec3A, glam::Vec4, glam::DVec3, glam::IVec2, glam::UVec3),
    #[rep]
    mint: Option<(mint::Point2<f64>, mint::Vector3<f32>, mint::Quaternion<f32>)>,
}

pub fn probe() -> Probe {
    Probe {
        at: glam::vec3(1.234_567, 2.0, 3.0),
        turn: glam::quat(0.0, 0.6, 0.0, 0.8),
        others: (
            glam::vec2(1.0, 2.0),
            glam::vec3a(3.0, 4.0, 5.0),
            glam::vec4(6.0, 7.0, 8.0, 9.0),
            glam::dvec3(0.1, 0.2, 0.3),
            glam::ivec2(-1, 1),
            glam::uvec3(1, 2, u32::MAX),
        ),
        mint: Some(([0.1, 0.2].into(), [1.0, 2.0, 3.0].into(), [0.0, 0.6, 0.0, 0.8].into())),
    }
}

pub fn server() -> Server {
    let protocol = Protocol::builder("vectors").actor::<Probe>().build().unwrap();
    Server::new(&protocol, ServerConfig::default())
}

#[test]
fn saved_vectors_load_whole() {
    let mut server = server();
    assert!(server.load_json(include_str!("vectors.json"), Load::new()).unwrap().is_clean());
    assert_eq!(server.world()[Ref::<Probe>::from_id(1)], probe());
}
