# Generated from models/config.py by `reorderlab campaign schema`.
$schema: https://json-schema.org/draft/2020-12/schema
$ref: '#/$defs/Config'
$defs:
  Config:
    title: Config
    description: The workflow's settings. config/config.yaml has the defaults and their meanings.
    type: object
    properties:
      graphs:
        anyOf:
        - anyOf:
          - type: array
            items: {type: string}
            minItems: 1
          - {type: 'null'}
        - type: [string, number]
      own_graphs:
        type: object
        propertyNames: {pattern: '^[A-Za-z0-9][A-Za-z0-9_.+-]*$'}
        additionalProperties:
          anyOf:
          - {type: string}
          - {$ref: '#/$defs/OwnGraph'}
      arms:
        anyOf:
        - anyOf:
          - type: object
            propertyNames: {pattern: '^[A-Za-z0-9][A-Za-z0-9_.+-]*$'}
            additionalProperties:
              anyOf:
              - {type: string}
              - {type: integer}
              - {$ref: '#/$defs/ArmSpec'}
          - type: array
            items:
              anyOf:
              - {type: string}
              - {type: integer}
          - {type: 'null'}
        - type: [string, number]
      extra_arms:
        type: object
        propertyNames: {pattern: '^[A-Za-z0-9][A-Za-z0-9_.+-]*$'}
        additionalProperties:
          anyOf:
          - {type: string}
          - {type: integer}
          - {$ref: '#/$defs/ArmSpec'}
      baseline: {type: string}
      kernels:
        anyOf:
        - anyOf:
          - type: array
            items: {type: string}
            minItems: 1
          - {type: 'null'}
        - type: [string, number]
      reuses:
        anyOf:
        - anyOf:
          - type: array
            items:
              anyOf:
              - {type: integer, exclusiveMinimum: 0, maximum: 1000000000000}
              - {type: number, exclusiveMinimum: 0, maximum: 1000000000000}
            minItems: 1
          - {type: 'null'}
        - type: [string, number]
      starts:
        anyOf:
        - anyOf:
          - type: array
            items:
              enum: [given, shuffled]
            minItems: 1
          - {type: 'null'}
        - type: [string, number]
      catalogue:
        anyOf:
        - {type: string}
        - {type: 'null'}
      generated:
        anyOf:
        - {type: string}
        - {type: 'null'}
      mirror:
        anyOf:
        - {type: string}
        - {type: 'null'}
      offline: {type: boolean}
      results: {type: string, minLength: 1}
      engine:
        anyOf:
        - type: array
          items:
            enum: [graphbrew, reorderlab]
          minItems: 1
        - type: [string, number]
      graphbrew:
        anyOf:
        - {type: string}
        - {type: 'null'}
      threads:
        anyOf:
        - anyOf:
          - type: array
            items: {type: integer, minimum: 1, maximum: 1024}
            minItems: 1
          - {type: 'null'}
        - type: [string, number]
      precision: {type: number, exclusiveMinimum: 0, maximum: 1}
      budget:
        anyOf:
        - {type: number, minimum: 0, maximum: 1000000000.0}
        - {type: 'null'}
      draws: {type: integer, exclusiveMinimum: 0}
      trials: {type: integer, exclusiveMinimum: 0}
      max_trials: {type: integer, exclusiveMinimum: 0}
      seed: {maximum: 18446744073709551615, type: integer, minimum: 0}
      llc:
        anyOf:
        - anyOf:
          - {type: integer, exclusiveMinimum: 0}
          - {type: 'null'}
        - type: [string, number]
      simulated_cache:
        anyOf:
        - {type: integer, exclusiveMinimum: 0}
        - type: [string, number]
      memory:
        anyOf:
        - anyOf:
          - {type: integer, exclusiveMinimum: 0}
          - {type: 'null'}
        - type: [string, number]
      timeout:
        anyOf:
        - {type: number, exclusiveMinimum: 0}
        - {type: 'null'}
      time_limit:
        anyOf:
        - {type: number, minimum: 0}
        - {type: 'null'}
      campaign:
        anyOf:
        - enum: [advice, demo, fresh, holdouts, own, standins, study, training]
        - {type: 'null'}
      force: {type: boolean}
    additionalProperties: false
  OwnGraph:
    title: OwnGraph
    description: A user's graph file, the campaign that it joins, and the options for reading it.
    type: object
    properties:
      path: {type: string}
      campaign:
        enum: [advice, demo, fresh, own, standins, study]
        default: own
      ids:
        anyOf:
        - enum: [compact, keep, one_based]
        - {type: 'null'}
        default: null
      member:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
      columns:
        anyOf:
        - {type: string}
        - type: array
          items:
            anyOf:
            - {type: string}
            - {type: integer}
        - {type: 'null'}
        default: null
      header:
        anyOf:
        - {type: boolean}
        - {type: 'null'}
        default: null
      format:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
      directed:
        anyOf:
        - {type: boolean}
        - {type: 'null'}
        default: null
      bipartite:
        anyOf:
        - {type: boolean}
        - {type: 'null'}
        default: null
    required: [path]
    additionalProperties: false
  ArmSpec:
    title: ArmSpec
    description: 'An arm: an `order`, or a `command` with its `format`, `seconds_pattern` and `timeout`.


      A list among `parameters` gives one arm for each value. `seconds` is the cost of a stored

      mapping, for all graphs or by graph.'
    type: object
    properties:
      order:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
      command:
        anyOf:
        - type: array
          items:
            anyOf:
            - {type: string}
            - {type: integer}
            - {type: number}
          minItems: 1
        - {type: 'null'}
        default: null
      format:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
      seconds_pattern:
        anyOf:
        - {type: string}
        - {type: 'null'}
        default: null
      timeout:
        anyOf:
        - {type: number, exclusiveMinimum: 0}
        - {type: 'null'}
        default: null
      parameters:
        type: object
        default: {}
      seconds:
        anyOf:
        - {type: number, minimum: 0}
        - type: object
          additionalProperties: {type: number, minimum: 0}
        - {type: 'null'}
        default: null
    required: []
    additionalProperties: false
