//! The signatures of the methods that attributes name.
//!
//! Each method is called through a trait, so that a wrong one gives a single error that says what
//! to write. `M` only keeps the implementations apart. A borrowed parameter may be anything that
//! its value can be borrowed as, such as `&str` for a `String`.

use std::borrow::Borrow;

use crate::value::edits::Edit;
use crate::value::replicate::Replicate;
use crate::world::{Context, Responder};

/// Stands for `R == Self`, which a wrong return type would report in the compiler's own words.
pub trait Is<R> {
    /// The value itself.
    fn same(self) -> R;
}

impl<R> Is<R> for R {
    fn same(self) -> R {
        self
    }
}

/// Names an argument's type so that, if it cannot be sent, the error is shown there and once.
pub trait Argument {
    /// The type itself.
    type Same;
}

impl<T: Replicate> Argument for T {
    type Same = T;
}

/// [`Responder::send`] as a function, which adds no error to that of an [`Argument`] that cannot be sent.
pub fn respond<R: Replicate>(responder: Responder<R>, value: R) {
    responder.send(value);
}

macro_rules! handler {
    ($(#[$attribute:meta])* $name:ident $(<$($T:ident),*>)? ($($value:ident: $Value:ty)?)) => {
        $(#[$attribute])*
        pub trait $name<S, A, $($($T,)*)? M> {
            /// Calls the method.
            fn run(self, this: &mut S, cx: &mut Context<'_, A> $(, $value: &$Value)?);
        }
    };
}

handler! {
    /// `notify = method`
    #[diagnostic::on_unimplemented(
        message = "this method has the wrong signature for `notify`",
        label = "write `fn method(&mut self, cx: &mut Context<{A}>, old: &{T})`"
    )]
    OnChange<T>(old: T)
}

handler! {
    /// `edits = method`
    #[diagnostic::on_unimplemented(
        message = "this method has the wrong signature for `edits`",
        label = "write `fn method(&mut self, cx: &mut Context<{A}>, edits: &[Edit<{K}, {V}>])`"
    )]
    OnEdits<K, V>(edits: [Edit<K, V>])
}

handler! {
    /// `on_spawn = method`
    #[diagnostic::on_unimplemented(
        message = "this method has the wrong signature for `on_spawn`",
        label = "write `fn method(&mut self, cx: &mut Context<Self>)`"
    )]
    OnSpawn()
}

macro_rules! handlers {
    ($marker:literal, [$($this:tt)*], [$($cx:tt)*]) => {
        #[diagnostic::do_not_recommend]
        impl<S, A, T: Borrow<U>, U: ?Sized, R: Is<()>, F> OnChange<S, A, T, ([R; $marker], Box<U>)> for F
        where
            F: FnOnce($($this)* S, $($cx)* Context<'_, A>, &U) -> R,
        {
            fn run(self, this: &mut S, cx: &mut Context<'_, A>, old: &T) {
                self(this, cx, old.borrow()).same()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<S, A, K, V, R: Is<()>, F> OnEdits<S, A, K, V, [R; $marker]> for F
        where
            F: FnOnce($($this)* S, $($cx)* Context<'_, A>, &[Edit<K, V>]) -> R,
        {
            fn run(self, this: &mut S, cx: &mut Context<'_, A>, edits: &[Edit<K, V>]) {
                self(this, cx, edits).same()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<S, A, R: Is<()>, F> OnSpawn<S, A, [R; $marker]> for F
        where
            F: FnOnce($($this)* S, $($cx)* Context<'_, A>) -> R,
        {
            fn run(self, this: &mut S, cx: &mut Context<'_, A>) {
                self(this, cx).same()
            }
        }
    };
}

handlers!(0, [&mut], [&mut]);
handlers!(1, [&mut], [&]);
handlers!(2, [&], [&mut]);
handlers!(3, [&], [&]);
