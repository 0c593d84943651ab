//! Turns a project's sources into a component.

use super::context::BuildContext;
use super::language::Language;
use super::skills::ShippedSkills;
use super::{c, go, kit, python, rust, skills, typescript};

pub struct Compiled {
    pub component: Vec<u8>,
    pub skills: ShippedSkills,
}

pub async fn compile(context: &BuildContext<'_>) -> anyhow::Result<Compiled> {
    let project = context.project;
    kit::write_sdk(project.language, &project.kit())?;
    let mut component = match project.language {
        Language::Rust => rust::build(context).await?,
        Language::Python => python::build(context).await?,
        Language::Typescript => typescript::build(context).await?,
        Language::Go => go::build(context).await?,
        Language::C => c::build(context).await?,
    };
    let skills = skills::append_skills(&mut component, project)?;
    if let Some(manifest) = &project.manifest {
        manifest.append_to(&mut component)?;
    }
    Ok(Compiled { component, skills })
}
