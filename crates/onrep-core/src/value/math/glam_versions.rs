//! The types of each version of glam.
//!
//! A type's array does not depend on the version, so programs with different versions share one
//! wire format and one save format.

use super::{Describer, Floats, Mode, Node, Row, RowMut, Size};
use super::{Interpolate, Position, Quaternion, Replicate, rotate_towards};
use crate::value::interpolate::slerp;

slerp!(slerp_f64, f64, min_arc: 1e-6);

/// The vectors of two, three and four of one number.
macro_rules! family {
    ($number:ty: $two:ty, $three:ty, $four:ty) => {
        points!($two: [$number; 2], $three: [$number; 3]);
        vectors!($four: [$number; 4]);
    };
}

/// Matrices and affine transforms, as arrays of columns. A flat array of more than eight would be
/// a list, which allocates.
///
/// They lack `Interpolate`, since blending each element would shrink and shear a rotation.
macro_rules! matrices {
    ($($type:ty: $columns:ty),*) => {$(
        as_array!($type, $columns, <$type>::to_cols_array_2d, |columns| {
            <$type>::from_cols_array_2d(&columns)
        });
    )*};
}

/// A quaternion of `f64`s.
macro_rules! double_quaternion {
    ($type:ty) => {
        as_array!($type, [f64; 4], |turn: &$type| turn.to_array(), <$type>::from_array);

        // A `rotation` field has room for four `f32`s, even in a save or a predicted state. Neither
        // direction normalises, so a value that has been rounded once never changes again.
        #[diagnostic::do_not_recommend]
        impl Quaternion for $type {
            fn to_xyzw(&self) -> [f32; 4] {
                self.to_array().map(|part| part as f32)
            }

            fn from_xyzw(xyzw: [f32; 4]) -> Self {
                Self::from_array(xyzw.map(f64::from))
            }
        }

        #[diagnostic::do_not_recommend]
        impl Interpolate for $type {
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                Self::from_array(slerp_f64(self.to_array(), to.to_array(), t.into()))
            }
        }
    };
}

/// The types that every version has. One version's names must be in scope.
macro_rules! common_types {
    () => {
        family!(f32: Vec2, Vec3, Vec4);
        family!(f64: DVec2, DVec3, DVec4);
        family!(i16: I16Vec2, I16Vec3, I16Vec4);
        family!(u16: U16Vec2, U16Vec3, U16Vec4);
        family!(i32: IVec2, IVec3, IVec4);
        family!(u32: UVec2, UVec3, UVec4);
        family!(i64: I64Vec2, I64Vec3, I64Vec4);
        family!(u64: U64Vec2, U64Vec3, U64Vec4);
        points!(Vec3A: [f32; 3]);
        as_array!(BVec2, [bool; 2]);
        as_array!(BVec3, [bool; 3]);
        as_array!(BVec4, [bool; 4]);
        quaternion!(Quat, Quat::from_array);
        double_quaternion!(DQuat);
        matrices!(Mat2: [[f32; 2]; 2], Mat3: [[f32; 3]; 3], Mat3A: [[f32; 3]; 3], Mat4: [[f32; 4]; 4]);
        matrices!(DMat2: [[f64; 2]; 2], DMat3: [[f64; 3]; 3], DMat4: [[f64; 4]; 4]);
        matrices!(Affine2: [[f32; 2]; 3], Affine3A: [[f32; 3]; 4]);
        matrices!(DAffine2: [[f64; 2]; 3], DAffine3: [[f64; 3]; 4]);
    };
}

/// The types that 0.27 lacks.
#[cfg(any(feature = "glam", feature = "glam-0-32", feature = "glam-0-33"))]
macro_rules! newer_types {
    () => {
        family!(i8: I8Vec2, I8Vec3, I8Vec4);
        family!(u8: U8Vec2, U8Vec3, U8Vec4);
        family!(isize: ISizeVec2, ISizeVec3, ISizeVec4);
        family!(usize: USizeVec2, USizeVec3, USizeVec4);
        matrices!(Affine3: [[f32; 3]; 4]);
    };
}

#[cfg(feature = "glam-0-27")]
const _: () = {
    use glam_0_27::*;
    common_types!();
};

#[cfg(feature = "glam-0-32")]
const _: () = {
    use glam_0_32::*;
    common_types!();
    newer_types!();
};

#[cfg(feature = "glam-0-33")]
const _: () = {
    use glam_0_33::*;
    common_types!();
    newer_types!();
};

#[cfg(feature = "glam")]
const _: () = {
    use glam::*;
    common_types!();
    newer_types!();
};
