//! The Lyapunov-like equations, and balancing by their solutions.
//!
//! With `T(X) = sum_y A[y]' X A[y]`, discount `g`, and `T*` the adjoint, the Gramians solve
//! `Wc = g T(Wc) + inputs' inputs` and `Wo = g T*(Wo) + outputs' outputs`.

mod alphabet;
mod balance;
mod blur;
mod certified;
mod dense_map;
mod diagonal;
mod equation;
mod factored_map;
mod gmres;
mod goal;
mod kronecker_map;
mod mixed_map;
mod moves;
mod norm;
mod operator;
mod overlap;
mod pair;
mod project;
mod projected_map;
mod refinement;
mod rounding;
mod series;
mod short_words;
mod solution;
mod stein;
mod system;

pub use balance::{Balance, balance};
pub use certified::gramians;
pub use goal::Goal;
pub use norm::{Enclosure, SquaredNorm, squared_distance, squared_norm};
pub use operator::{Direction, Lyapunov};
pub use overlap::OwnOverlap;
pub use project::project;
pub use projected_map::Projection;
pub use series::Series;
pub use system::System;
