//! Reduction without loss: lumping and Krylov bases.

mod alphabet;
mod arrivals;
mod echelon;
pub mod krylov;
mod level;
pub mod lumping;
mod operand;
mod pair;
mod products;
mod refinement;
pub mod side;
mod step;
pub mod witness;
