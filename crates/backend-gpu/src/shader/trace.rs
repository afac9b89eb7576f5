//! Traces a shading function to produce the equivalent WGSL function.

use inei_shading::{
    AccumulatedLight, LightSample, LobeWeights, PixelParams, SurfaceColors, Uniforms, V3,
};

use super::expr::Expr;

/// A type that is passed to or returned from a traced function as one WGSL value.
pub trait WgslValue {
    const TYPE: &str;

    /// Converts a WGSL expression of type `TYPE`.
    fn from_wgsl(wgsl: &str) -> Self;

    /// Returns the value as a WGSL expression.
    fn to_wgsl(&self) -> String;
}

impl WgslValue for Expr {
    const TYPE: &str = "f32";

    fn from_wgsl(wgsl: &str) -> Self {
        Self::new(wgsl.into())
    }

    fn to_wgsl(&self) -> String {
        self.to_string()
    }
}

/// Maps Rust types to WGSL types. Each field is listed with its WGSL accessor.
macro_rules! impl_wgsl_values {
    ($($rust:ty => $wgsl:literal, $shape:tt as [$($field:ident $accessor:literal),*];)*) => {$(
        impl WgslValue for $rust {
            const TYPE: &str = $wgsl;

            fn from_wgsl(wgsl: &str) -> Self {
                $(let $field = WgslValue::from_wgsl(&format!("{wgsl}{}", $accessor));)*
                impl_wgsl_values!(@unwrap $shape)
            }

            fn to_wgsl(&self) -> String {
                let impl_wgsl_values!(@unwrap $shape) = self;
                format!("{}({})", $wgsl, [$($field.to_wgsl()),*].join(", "))
            }
        }
    )*};
    (@unwrap ($($shape:tt)*)) => { $($shape)* };
}

impl_wgsl_values! {
    [Expr; 2] => "vec2f", ([x, y]) as [x ".x", y ".y"];
    V3<Expr> => "vec3f", (V3 { x, y, z }) as [x ".x", y ".y", z ".z"];
    (V3<Expr>, Expr) => "vec4f", ((color, alpha)) as [color ".xyz", alpha ".w"];
    [V3<Expr>; 2] => "mat2x3f", ([a, b]) as [a "[0]", b "[1]"];
    [V3<Expr>; 3] => "mat3x3f", ([a, b, c]) as [a "[0]", b "[1]", c "[2]"];
    PixelParams<Expr> => "PixelParams",
        (PixelParams { f0, grazing, roughness, specular_albedo, diffuse_weight })
        as [f0 ".f0", grazing ".grazing", roughness ".roughness", specular_albedo ".specular_albedo",
            diffuse_weight ".diffuse_weight"];
    LightSample<Expr> => "vec4f", (LightSample { direction, attenuation }) as [direction ".xyz", attenuation ".w"];
    LobeWeights<Expr> => "vec2f", (LobeWeights { diffuse, specular }) as [diffuse ".x", specular ".y"];
    AccumulatedLight<Expr> => "mat2x3f", (AccumulatedLight { diffuse, specular }) as [diffuse "[0]", specular "[1]"];
    SurfaceColors<Expr> => "mat3x3f",
        (SurfaceColors { diffuse, specular, emissive }) as [diffuse "[0]", specular "[1]", emissive "[2]"];
}

/// The parameters of the function being traced, in declaration order.
#[derive(Default)]
pub struct Parameters(Vec<String>);

impl Parameters {
    /// Declares a parameter and returns its value.
    pub fn declare<T: WgslValue>(&mut self, name: &str) -> T {
        self.0.push(format!("{name}: {}", T::TYPE));
        T::from_wgsl(name)
    }

    /// Declares a parameter that holds the light buffer offset of a uniform block, and returns that
    /// block.
    pub fn declare_uniforms<T: Uniforms + Default>(&mut self, name: &str) -> T::Of<Expr> {
        self.0.push(format!("{name}: u32"));
        read_uniforms::<T>(|index| format!("load_light_data({name} + {index}u)"))
    }
}

/// Reads a uniform block from the `vec4`s that [`pack_vec4s`](crate::uniforms::pack_vec4s)
/// produces.
pub fn read_uniforms<T: Uniforms + Default>(
    vec4_expression: impl Fn(usize) -> String,
) -> T::Of<Expr> {
    let mut scalar_count = 0;
    T::default().convert(&mut |_| {
        let (vector, component) = (Expr::new(vec4_expression(scalar_count / 4)), scalar_count % 4);
        scalar_count += 1;
        Expr::new(format!("{vector}[{component}]"))
    })
}

/// Returns the source of a WGSL function called `name` that is equivalent to `body`.
pub fn trace_function<T: WgslValue>(name: &str, body: impl FnOnce(&mut Parameters) -> T) -> String {
    let mut parameters = Parameters::default();
    let result = body(&mut parameters).to_wgsl();
    let (parameters, statements) = (parameters.0.join(", "), Expr::take_statements());
    format!("fn {name}({parameters}) -> {} {{\n{statements}    return {result};\n}}\n", T::TYPE)
}
