# Reproduce GraphBrew's low-reuse study. `snakemake --list-rules` describes each target.
#
#   download -> prepare -> features -> measure -> record -> evidence -> tables, plots
from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/graphs.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/commands.smk"
include: "workflow/rules/jit.smk"


report: "workflow/report/workflow.rst"


# The first, demo, is the default.
for target, description in TARGETS.items():

    rule:
        name:
            target
        input:
            partial(project.list_target_inputs, target),
        log:
            f"{RESULTS}/logs/{target}.log",
        localrule: True
        conda:
            ENVIRONMENT
        resources:
            machine=1,
        params:
            command=build_command,
            target=target,
            graphs=lambda wildcards, output, target=target: project.list_attempted_graphs(target),
            # A module's `onsuccess` never runs, so there the job itself must fail.
            option="--defer-failure" if workflow.modifier.is_main_snakefile() else "",
        shell:
            "{params.command} conclude {params.option} {params.target} {params.graphs} 2>&1"
            " | tee {log:q}"

    describe_last_rule(description)


onstart:
    project.start_run()


onsuccess:
    project.finish_run()
