//! A scalar type that records its operations as WGSL.

use std::{
    cell::RefCell,
    ops::{Add, Div, Mul, Neg, Sub},
};

use inei_shading::Real;

thread_local! {
    /// The right-hand side of each `let` of the function being traced.
    static EXPRESSIONS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// The index of an expression in the function being traced. It displays as that expression's
/// variable name.
#[derive(Clone, Copy)]
pub struct Expr(usize);

impl Expr {
    pub fn new(wgsl: String) -> Self {
        EXPRESSIONS.with_borrow_mut(|expressions| {
            Self(expressions.iter().position(|expression| *expression == wgsl).unwrap_or_else(
                || {
                    expressions.push(wgsl);
                    expressions.len() - 1
                },
            ))
        })
    }

    /// Removes and returns the statements recorded since the last call.
    pub fn take_statements() -> String {
        let expressions = EXPRESSIONS.take().into_iter().enumerate();
        expressions
            .map(|(index, expression)| format!("    let {} = {expression};\n", Self(index)))
            .collect()
    }
}

impl std::fmt::Display for Expr {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "t{}", self.0)
    }
}

macro_rules! emit {
    ($($wgsl:tt)*) => { Expr::new(format!($($wgsl)*)) };
}

impl Real for Expr {
    type Mask = Self;

    fn constant(self, value: f32) -> Self {
        emit!("{value:e}f")
    }
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        emit!("{self} * {factor} + {addend}")
    }
    fn min(self, other: Self) -> Self {
        emit!("min({self}, {other})")
    }
    fn max(self, other: Self) -> Self {
        emit!("max({self}, {other})")
    }
    fn abs(self) -> Self {
        emit!("abs({self})")
    }
    fn floor(self) -> Self {
        emit!("floor({self})")
    }
    fn sqrt(self) -> Self {
        emit!("sqrt({self})")
    }
    fn inverse_sqrt(self) -> Self {
        emit!("inverseSqrt({self})")
    }
    fn pow(self, exponent: Self) -> Self {
        emit!("pow({self}, {exponent})")
    }
    fn less_than(self, other: Self) -> Self {
        emit!("{self} < {other}")
    }
    fn select(mask: Self, if_true: Self, if_false: Self) -> Self {
        emit!("select({if_false}, {if_true}, {mask})")
    }
}

macro_rules! impl_operators {
    ($($operator:ident $method:ident $sign:literal),*) => {$(
        impl $operator for Expr {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                emit!("{self} {} {other}", $sign)
            }
        }

        impl $operator<f32> for Expr {
            type Output = Self;

            fn $method(self, other: f32) -> Self {
                self.$method(self.constant(other))
            }
        }
    )*};
}
impl_operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/");

impl Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        emit!("-{self}")
    }
}
