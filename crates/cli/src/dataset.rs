//! `inei dataset`.

use std::{error::Error, ffi::OsString, fs, num::NonZeroUsize, ops::ControlFlow, path::PathBuf};

use clap::Parser;
use inei::{Options, Show};
use inei_dataset::{Job, Model, ProgressCallback, Views, Worker, WorkerOptions};

use crate::{
    CommandResult, Host,
    batch::{BatchArgs, BatchReporter, Role, Summary},
    create_usage_error,
    input::LoadArgs,
    standard_output::create_directory_parser,
};

/// A cluster scheduler, whose tasks pass each model to a worker from [`Dataset::create_worker`].
pub trait Cluster: Sync {
    /// Runs the job that `arguments` describe on `models`, with `threads_per_model` cores each, and
    /// reports to `progress`. If `address` is `None`, the cluster is local.
    fn run_distributed(
        &self,
        address: Option<&str>,
        arguments: &[OsString],
        threads_per_model: NonZeroUsize,
        models: &[Model],
        progress: &mut ProgressCallback,
    ) -> Result<(), Box<dyn Error>>;
}

/// Render multiple views of many models, with depth and camera parameters
#[derive(Parser)]
#[command(
    mut_arg("size", |size| size.default_value("512")),
    mut_arg("azimuth", |azimuth| azimuth.help("Azimuth of the first camera: 0 looks from +Z, and 90 from +X (default: derived from the seed)")),
    mut_arg("elevation", |elevation| elevation.help("Place the cameras on a ring at this elevation")),
    mut_arg("ground", |ground| ground.help("What is drawn under the model (by default none, or what the existing views have)")),
    mut_arg("camera", |camera| camera.hide(true)),
    mut_arg("show", |show| show.hide(true))
)]
pub struct Dataset {
    /// Models, scene files, and directories to search for models
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// Output directory, which gets one subdirectory per model
    #[arg(short, long, value_name = "DIR", value_parser = create_directory_parser())]
    output: PathBuf,

    /// Replace existing views that have other settings, layers or inputs
    #[arg(long)]
    overwrite: bool,

    #[command(flatten)]
    views: Views,

    /// Schedule the models with Ray: locally, or on the cluster at ADDRESS
    #[arg(long, value_name = "ADDRESS", require_equals = true)]
    ray: Option<Option<String>>,

    #[command(flatten)]
    reporter: BatchArgs,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    load_args: LoadArgs,
}

impl Dataset {
    /// Parses the `arguments` that follow `inei dataset`.
    pub fn from_arguments(arguments: &[OsString]) -> Result<Self, clap::Error> {
        Self::try_parse_from([&["inei dataset".into()], arguments].concat())
    }

    /// Whether a cluster schedules the models.
    pub(crate) fn uses_cluster(&self) -> bool {
        self.ray.is_some()
    }

    pub(crate) fn run(self, role: Role) -> CommandResult {
        match role {
            Role::Parent { host, arguments } => self
                .render_all(&arguments[1..], host, &mut || ControlFlow::Continue(()))?
                .print_report(),
            Role::Worker(connection) => {
                let job = self.create_job();
                Ok(connection.serve(|model, renderer| {
                    if self.uses_cluster() && !self.output.is_dir() {
                        let path = format!("{:?}", self.output);
                        let reason = "the directory does not exist on a worker node. Put the \
                            models and the output on storage that every node mounts at the same \
                            path, and use absolute paths";
                        return Err(inei::Error::invalid_option("output", path, reason));
                    }
                    job.render_model(model, renderer, &false.into())
                })?)
            }
        }
    }

    /// Renders every model, until `poll_cancellation` returns `Break`. `arguments` are those that
    /// `self` was parsed from; the workers parse them again.
    pub fn render_all(
        &self,
        arguments: &[OsString],
        host: &Host,
        poll_cancellation: &mut dyn FnMut() -> ControlFlow<()>,
    ) -> Result<Summary, Box<dyn Error>> {
        if self.options.show != Show::Color {
            return Err(create_usage_error(
                "dataset",
                "--show does not apply to a dataset. Use --layers.",
            )
            .into());
        }
        if self.options.camera.is_some() {
            let message = "--camera does not apply to a dataset, which generates its cameras.";
            return Err(create_usage_error("dataset", message).into());
        }
        let create_missing_ray_error = || {
            create_usage_error(
                "dataset",
                "--ray needs the command that comes with the Python package. To get inei[ray], run this in inei's source directory: pip install '.[ray]'",
            )
        };
        let cluster = self
            .uses_cluster()
            .then(|| host.cluster.ok_or_else(create_missing_ray_error))
            .transpose()?;
        let job = self.create_job();
        let mut discovered =
            inei_dataset::find_models(&self.inputs, job.load_options.root.as_deref());
        inei_dataset::restore_legacy_names(&mut discovered.models, &self.output);
        fs::create_dir_all(&self.output)
            .map_err(|source| inei::Error::Write { path: self.output.clone(), source })?;

        let mut reporter = BatchReporter::new(&discovered, job.load_options.strict);
        // The views of an earlier run are never removed, finished or not.
        let is_new: Vec<_> =
            discovered.models.iter().map(|model| !self.output.join(&model.name).exists()).collect();
        let mut failed_new_models = Vec::new();
        let progress: &mut ProgressCallback = &mut |event| {
            if let Some((index, result)) = event {
                if result.is_err() && is_new[index] {
                    failed_new_models.push(&discovered.models[index]);
                }
                reporter.record_result(&discovered.models[index], result);
            }
            poll_cancellation()
        };
        match cluster {
            Some(cluster) => {
                let address = self.ray.as_ref().and_then(Option::as_deref);
                cluster.run_distributed(
                    address,
                    arguments,
                    self.threads_per_model(),
                    &discovered.models,
                    progress,
                )?;
            }
            None => inei_dataset::run_parallel(
                &discovered.models,
                job.options.backend,
                &self.get_worker_options(arguments, host),
                progress,
            ),
        }
        // Cleanup runs last, so that no worker is creating a directory in a parent that is being
        // removed.
        failed_new_models.into_iter().for_each(|model| job.remove_partial_output(model));
        Ok(reporter.finish())
    }

    /// Creates the worker for a cluster task. `arguments` are the job's command-line arguments.
    pub fn create_worker(&self, arguments: &[OsString], host: &Host) -> Worker {
        Worker::new(self.get_worker_options(arguments, host), self.threads_per_model())
    }

    fn get_worker_options(&self, arguments: &[OsString], host: &Host) -> WorkerOptions {
        self.reporter.get_worker_options(host, &[&["dataset".into()], arguments].concat())
    }

    /// Returns the number of cores that a cluster reserves for each model.
    fn threads_per_model(&self) -> NonZeroUsize {
        self.load_args.thread_count().unwrap_or(NonZeroUsize::MIN)
    }

    fn create_job(&self) -> Job {
        Job {
            output: self.output.clone(),
            overwrite: self.overwrite,
            views: self.views.clone(),
            options: self.options.clone(),
            load_options: self.load_args.to_load_options(),
        }
    }
}
