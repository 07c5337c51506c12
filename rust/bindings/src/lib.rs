//! The module `hmmreduce._native`: conversion, errors and interruption around the core's kernels.

use pyo3::prelude::*;

mod aggregation;
mod call;
mod chain;
mod exact;
mod gramian;
mod margin;
mod model;
mod pooling;
mod refit;
mod text;
mod words;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let areas: [(&str, Register); 9] = [
        ("aggregation", aggregation::register),
        ("chain", chain::register),
        ("exact", exact::register),
        ("gramian", gramian::register),
        ("margin", margin::register),
        ("pooling", pooling::register),
        ("refit", refit::register),
        ("text", text::register),
        ("words", words::register),
    ];
    let imported = module.py().import("sys")?.getattr("modules")?;
    for (name, register) in areas {
        let path = format!("hmmreduce._native.{name}");
        let area = PyModule::new(module.py(), &path)?;
        register(&area)?;
        module.setattr(name, &area)?;
        imported.set_item(path, area)?;
    }
    Ok(())
}
