//! `inei render` for multiple models.

use std::{ops::ControlFlow, path::PathBuf};

use inei::{Error, LoadOptions, Options, Picture, Renderer};
use inei_dataset::{Model, ModelOutcome};
use serde::{Deserialize, Serialize};

use crate::{
    CommandResult,
    batch::{BatchArgs, BatchReporter, Role},
    contact_sheet::ContactSheet,
    input::check_output_conflicts,
    thumbnail_directory::ThumbnailDirectory,
};

pub struct ThumbnailJob {
    /// The directory that receives one image per model.
    pub output_directory: Option<PathBuf>,
    pub extension: String,
    pub sheet_path: Option<PathBuf>,
    pub options: Options,
    pub load_options: LoadOptions,
    pub reporter: BatchArgs,
}

/// A worker's response for a model that was rendered.
#[derive(Serialize, Deserialize)]
struct RenderedModel {
    /// Present if there is a contact sheet.
    pixels: Option<Vec<[u8; 4]>>,
    /// The result of writing the thumbnail.
    render_result: inei_dataset::ModelResult,
    /// The error message, if the contact sheet would replace one of the model's files.
    sheet_conflict: Option<String>,
}

impl ThumbnailJob {
    pub fn run(self, inputs: &[PathBuf], role: Role) -> CommandResult {
        let open_directory =
            || self.output_directory.as_deref().map(ThumbnailDirectory::open).transpose();
        let worker_options = match role {
            Role::Parent { host, arguments } => self.reporter.get_worker_options(host, arguments),
            Role::Worker(connection) => {
                let directory = open_directory()?;
                return Ok(connection.serve(|model, renderer| {
                    self.render_model(model, renderer, directory.as_ref())
                })?);
            }
        };
        let discovered = inei_dataset::find_models(inputs, self.load_options.root.as_deref());
        let create_sheet = |_| ContactSheet::new(discovered.models.len(), self.options.size);
        let mut sheet = self.sheet_path.as_ref().map(create_sheet).transpose()?;
        // Reports an unusable directory once, instead of from every worker.
        open_directory()?;
        let mut reporter = BatchReporter::new(&discovered, self.load_options.strict);
        let mut sheet_conflict = None;
        inei_dataset::run_parallel::<RenderedModel>(
            &discovered.models,
            self.options.backend,
            &worker_options,
            &mut |event| {
                let Some((index, mut response)) = event else { return ControlFlow::Continue(()) };
                let model = &discovered.models[index];
                if let Some(sheet) = &mut sheet {
                    let pixels = response.as_mut().ok().and_then(|rendered| rendered.pixels.take());
                    let picture = pixels.map(|p| Picture::from_pixels(self.options.size, p));
                    sheet.draw_tile(index, &model.name, picture.as_ref());
                }
                let render_result = response.and_then(|rendered| {
                    sheet_conflict = sheet_conflict.take().or(rendered.sheet_conflict);
                    rendered.render_result
                });
                reporter.record_result(model, render_result);
                ControlFlow::Continue(())
            },
        );
        let summary = reporter.finish();
        let save_result: CommandResult = match (self.sheet_path.zip(sheet), sheet_conflict) {
            (_, Some(message)) => Err(message.into()),
            (Some((path, sheet)), _) if !summary.made.is_empty() => {
                sheet.into_picture().save(path).map_err(Into::into)
            }
            _ => Ok(()),
        };
        let report_result = summary.print_report();
        save_result?;
        report_result
    }

    fn render_model(
        &self,
        model: &Model,
        renderer: &mut Renderer,
        directory: Option<&ThumbnailDirectory>,
    ) -> Result<RenderedModel, Error> {
        let loaded = inei::load_for_rendering(&model.path, &self.load_options, &self.options)?;
        let picture = renderer.render(&loaded.scene, &self.options)?;
        let write_result = directory.map_or(Ok(()), |directory| {
            let path = directory.path.join(format!("{}.{}", model.name, self.extension));
            check_output_conflicts(&model.path, &loaded, [&path])?;
            // `--environment` is an option, and no part of the model's identity.
            let environment =
                self.load_options.environment.as_ref().and_then(|e| e.canonicalize().ok());
            let files = loaded.report.files.iter().filter(|&f| Some(f) != environment.as_ref());
            directory.write_thumbnail(
                &path,
                &picture,
                &directory.identify_model(&model.path, files),
            )
        });
        let warnings = loaded.report.warnings.iter().map(ToString::to_string).collect();
        Ok(RenderedModel {
            pixels: self.sheet_path.is_some().then(|| picture.pixels().to_vec()),
            render_result: write_result
                .map(|()| ModelOutcome { up_to_date: false, warnings })
                .map_err(|error| error.to_string()),
            sheet_conflict: check_output_conflicts(&model.path, &loaded, &self.sheet_path)
                .err()
                .map(|e| e.to_string()),
        })
    }
}
