"""`prospicio hstack`."""

from pathlib import Path

from prospicio_cli import __version__
from prospicio_cli.cmdstan.sampler import Sampler
from prospicio_cli.ensemble.model.record import Fit
from prospicio_cli.files.fit_file import check_fit_output, hash_inputs, save_fit
from prospicio_cli.files.tables.atomic import check_outputs
from prospicio_cli.files.tables.writer import output_format, write_table
from prospicio_cli.report.shared.messages import collected_warnings, progress
from prospicio_cli.report.terminal.hstack import draws_columns, hstack_summary, hstack_text
from prospicio_cli.report.terminal.summary import print_json
from prospicio_cli.settings import Reading, Recipe, Run, Scoring
from prospicio_cli.settings.stan import Priors, Sampling, Transform
from prospicio_cli.workflows.hstack_data import read_stacking_data
from prospicio_cli.workflows.hstack_fitting import fit_hierarchy
from prospicio_cli.workflows.resources import use_cpus
from prospicio_cli.workflows.training import TrainingFiles


def run_hstack(
    reading: Reading,
    priors: Priors,
    sampling: Sampling,
    run: Run,
    *,
    transform: Transform,
    save_draws: Path | None,
) -> Fit:
    jobs = use_cpus(run.jobs)
    files = TrainingFiles(reading, Scoring())
    check_fit_output(run.out, files.paths())
    check_outputs([run.out, save_draws], files.paths())
    output_format(save_draws)
    hashes = hash_inputs(files.sources if run.out else [])
    with (
        collected_warnings() as warnings,
        Sampler(progress, jobs=jobs, offline=sampling.offline) as sampler,
    ):
        if sampling.algorithm == "nuts":
            sampler.start()
        data = read_stacking_data(files, transform)
        fitted = fit_hierarchy(data, priors, sampling, sampler, run.seed)
    hierarchy = fitted.hierarchy
    fit = Fit(
        prospicio_version=__version__,
        options=Recipe(),
        response=data.response,
        variables=data.variables,
        classes=data.classes,
        metric=None,
        layout=data.layout,
        reading=files.recorded(),
        inputs=hashes(),
        by_variable=False,
        overall=fitted.result,
        groups={},
        warnings=tuple(warnings),
        hierarchy=hierarchy,
    )
    if save_draws:
        write_table(save_draws, [draws_columns(hierarchy, fitted.draws)])
    if run.out:
        save_fit(fit, run.out)
    if run.json:
        print_json(hstack_summary(fit, hierarchy))
    else:
        print(hstack_text(fit, hierarchy))
    return fit
