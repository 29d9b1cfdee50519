"""Render the report as one HTML page that needs no other file."""

import jinja2

import crossdiar
from crossdiar.scoring.report import curves, strips
from crossdiar.scoring.report.experiment import Experiment
from crossdiar.scoring.report.results import ONE_SPEAKER, Result
from crossdiar.scoring.report.runs import current_commit
from crossdiar.scoring.significance import FEWEST_FOR_TRUST


def render_page(experiment: Experiment, results: list[Result]) -> str:
    by_set: dict[str, list[Result]] = {}
    for result in results:
        by_set.setdefault(result.data.name, []).append(result)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        experiment=experiment,
        by_set=by_set,
        one_speaker=ONE_SPEAKER,
        charts=[chart for system in experiment.systems for chart in curves.training_charts(system)],
        examples={name: strips.examples(its_results) for name, its_results in by_set.items()},
        curves=curves,
        strips=strips,
        version=crossdiar.__version__,
        commit=current_commit(),
        checked_with_dscore=any(result.dscore for result in results),
        fewest_for_trust=FEWEST_FOR_TRUST,
    )
