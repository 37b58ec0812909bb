shard = flow.stage("generate_shard")
pool = flow.stage("generate_pool")


rule generate_shard:
    """Generate one shard of events, or read one file of events."""
    input:
        out_of_date=shard.out_of_date,
    output:
        shard="results/_samples/{sample}/{shard}.root",
    log:
        "results/_samples/{sample}/logs/{shard}.log",
    wildcard_constraints:
        shard=r"(A|C|validation|test|file)_(b|c|light|mixed|B0|B0bar)_\d+",
    priority: shard.priority
    conda:
        flow.environment
    threads: 1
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
        out_of_date=pool.out_of_date,
    output:
        pool="results/_samples/{sample}/pileup_{part}.root",
    log:
        "results/_samples/{sample}/logs/pileup_{part}.log",
    wildcard_constraints:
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
        "../scripts/generate_pool.py"
