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

/// Replicates a type as an array, by `From` or by the two functions given.
macro_rules! as_array {
    ($type:ty, $array:ty) => {
        as_array!($type, $array, |value: &$type| Into::<$array>::into(*value), <$type>::from);
    };
    ($type:ty, $array:ty, $to_array:expr, $from_array:expr) => {
        #[diagnostic::do_not_recommend]
        impl Replicate for $type {
            const SIZE: Size = <$array>::SIZE;

            fn describe(describer: &mut Describer, floats: Floats) -> Node {
                <$array>::describe(describer, floats)
            }

            #[inline]
            fn store(&self, out: RowMut<'_>, mode: Mode) {
                $to_array(self).store(out, mode);
            }

            #[inline]
            fn load(row: Row<'_>, mode: Mode) -> Option<Self> {
                <$array>::load(row, mode).map($from_array)
            }
        }
    };
}

/// Types that are replicated and interpolated as arrays.
macro_rules! vectors {
    ($($type:ty: $array:ty),*) => {$(
        as_array!($type, $array);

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
                // An array of 64-bit integers is no position, since the cast may round.
                Into::<$array>::into(*self).map(|part| part as f64).position()
            }
        }
    )*};
}

/// A quaternion, and the function that makes one from x, y, z, w.
macro_rules! quaternion {
    ($type:ty, $from:expr) => {
        as_array!($type, [f32; 4], Quaternion::to_xyzw, $from);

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

// After the macros, which it uses.
#[cfg(any(feature = "glam", feature = "glam-0-27", feature = "glam-0-32", feature = "glam-0-33"))]
mod glam_versions;

#[cfg(feature = "mint")]
const _: () = {
    use mint::{Point2, Point3, Vector2, Vector3, Vector4};
    points!(Vector2<f32>: [f32; 2], Vector3<f32>: [f32; 3], Point2<f32>: [f32; 2], Point3<f32>: [f32; 3]);
    points!(Vector2<f64>: [f64; 2], Vector3<f64>: [f64; 3], Point2<f64>: [f64; 2], Point3<f64>: [f64; 3]);
    vectors!(Vector4<f32>: [f32; 4], Vector4<f64>: [f64; 4]);
    quaternion!(mint::Quaternion<f32>, mint::Quaternion::from);
};
