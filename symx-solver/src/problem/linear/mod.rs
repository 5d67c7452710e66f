//! Linear arithmetic over the integers: the other form in which a problem is given to a solver.

pub mod sum;
pub mod system;

use super::Problem;

/// The problem's inputs, given the values of the atoms of its system.
pub fn inputs(problem: &Problem, atoms: &[i128]) -> Vec<u64> {
    let each = problem.inputs.iter().zip(atoms);
    each.map(|(input, &value)| value as u64 & input.width.mask()).collect()
}
