//! glam's and mint's types, which travel as the arrays they convert to.
#![cfg(any(
    feature = "glam",
    feature = "glam-0-27",
    feature = "glam-0-32",
    feature = "glam-0-33",
    feature = "mint"
))]

use super::describe::Describer;
use super::interpolate::{Interpolate, rotate_towards};
use super::movement::Position;
use super::replicate::Replicate;
use super::rotation::Quaternion;
use crate::row::{Floats, Mode, Row, RowMut, Size};
use crate::schema::Node;

/// Replicates a type as the array that it converts to.
macro_rules! as_array {
    ($type:ty, $array:ty) => {
        #[diagnostic::do_not_recommend]
        impl Replicate for $type {
            const SIZE: Size = <$array>::SIZE;

            fn describe(describer: &mut Describer, floats: Floats) -> Node {
                <$array>::describe(describer, floats)
            }

            #[inline]
            fn store(&self, out: RowMut<'_>, mode: Mode) {
                Into::<$array>::into(*self).store(out, mode);
            }

            #[inline]
            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                <$array>::load(row, mode).map(FromArray::convert)
            }
        }
    };
}

/// `From`, which glam's quaternion lacks.
trait FromArray<A> {
    fn convert(array: A) -> Self;
}

/// Types that are replicated and interpolated as arrays.
macro_rules! vectors {
    ($($type:ty: $array:ty),*) => {$(
        as_array!($type, $array);

        impl FromArray<$array> for $type {
            fn convert(array: $array) -> Self {
                array.into()
            }
        }

        #[diagnostic::do_not_recommend]
        impl Interpolate for $type {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                let from: $array = (*self).into();
                let to: $array = (*to).into();
                from.interpolate(&to, t).into()
            }
        }
    )*};
}

/// Vectors that can also be the position of an actor.
macro_rules! points {
    ($($type:ty: $array:ty),*) => {$(
        vectors!($type: $array);

        #[diagnostic::do_not_recommend]
        impl Position for $type {
            fn position(&self) -> [f64; 3] {
                Into::<$array>::into(*self).position()
            }
        }
    )*};
}

/// A quaternion, and the function that makes one from x, y, z, w.
macro_rules! quaternion {
    ($type:ty, $from:expr) => {
        as_array!($type, [f32; 4]);

        impl FromArray<[f32; 4]> for $type {
            fn convert(array: [f32; 4]) -> Self {
                $from(array)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Quaternion for $type {
            fn to_xyzw(&self) -> [f32; 4] {
                (*self).into()
            }

            fn from_xyzw(xyzw: [f32; 4]) -> Self {
                $from(xyzw)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Interpolate for $type {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                rotate_towards(self, to, t)
            }
        }
    };
}

/// The types that every version of glam has.
#[allow(unused_macros, reason = "mint may be the only feature")]
macro_rules! glam_types {
    ($glam:ident) => {
        const _: () = {
            use $glam::*;
            points!(Vec2: [f32; 2], Vec3: [f32; 3], Vec3A: [f32; 3], DVec2: [f64; 2], DVec3: [f64; 3]);
            points!(IVec2: [i32; 2], IVec3: [i32; 3], UVec2: [u32; 2], UVec3: [u32; 3]);
            vectors!(Vec4: [f32; 4], DVec4: [f64; 4]);
            quaternion!(Quat, Quat::from_array);
        };
    };
}

#[cfg(feature = "glam")]
glam_types!(glam);
#[cfg(feature = "glam-0-27")]
glam_types!(glam_0_27);
#[cfg(feature = "glam-0-32")]
glam_types!(glam_0_32);
#[cfg(feature = "glam-0-33")]
glam_types!(glam_0_33);

#[cfg(feature = "mint")]
const _: () = {
    use mint::{Point2, Point3, Vector2, Vector3, Vector4};
    points!(Vector2<f32>: [f32; 2], Vector3<f32>: [f32; 3], Point2<f32>: [f32; 2], Point3<f32>: [f32; 3]);
    points!(Vector2<f64>: [f64; 2], Vector3<f64>: [f64; 3], Point2<f64>: [f64; 2], Point3<f64>: [f64; 3]);
    vectors!(Vector4<f32>: [f32; 4], Vector4<f64>: [f64; 4]);
    quaternion!(mint::Quaternion<f32>, mint::Quaternion::from);
};
