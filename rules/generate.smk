shard = flow.step("generate_shard")
pool = flow.step("generate_pool")


checkpoint event_files:
    """Wait for the event files that a user's own rules make: a study's plan depends on them."""
    input:
        flow.made_events,
    output:
        touch("results/{study}/.event_files"),
    localrule: True


rule generate_shard:
    """Generate one shard of events, or read one file of events."""
    input:
        out_of_date=shard.trigger,
    output:
        events="results/_samples/{sample}/{shard}.root",
        history="results/_samples/{sample}/history_{shard}.root",
    log:
        "results/_samples/{sample}/logs/{shard}.log",
    wildcard_constraints:
        sample="[0-9a-f]{16}",
        shard=r"(A|C|validation|test|file)_\w+_\d+",
    priority: shard.priority
    conda:
        flow.environment
    threads: shard.threads
    resources:
        mem_mb=shard.mem_mb,
        runtime=shard.runtime,
    params:
        task=shard.task,
    script:
        "../scripts/generate_shard.py"


rule generate_pool:
    """Generate the minimum-bias collisions that pile-up is drawn from."""
    input:
        out_of_date=pool.trigger,
    output:
        events="results/_samples/{sample}/pileup_{part}.root",
    log:
        "results/_samples/{sample}/logs/pileup_{part}.log",
    wildcard_constraints:
        sample="[0-9a-f]{16}",
        part="training|test",
    priority: pool.priority
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=pool.mem_mb,
        runtime=pool.runtime,
    params:
        task=pool.task,
    script:
        "../scripts/generate_shard.py"
