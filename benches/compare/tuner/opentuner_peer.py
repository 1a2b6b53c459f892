"""Lets OpenTuner's default technique search a space of numbers.

The first line of input lists each gene's count of values and whether they are
ordered. Each point goes out as a line of JSON, and its cost comes back as one:
a number, or null for a failure. The search ends with the input.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import sys

import numpy
import opentuner


class Peer(opentuner.MeasurementInterface):
    genes: list[tuple[int, bool]] = json.loads(sys.stdin.readline())

    def manipulator(self) -> opentuner.ConfigurationManipulator:
        manipulator = opentuner.ConfigurationManipulator()
        for index, (values, ordered) in enumerate(self.genes):
            if ordered and values > 1:
                gene = opentuner.IntegerParameter(str(index), 0, values)
            else:
                gene = opentuner.EnumParameter(str(index), range(values + 1))
            manipulator.add_parameter(gene)
        return manipulator

    def seed_configurations(self) -> list[dict[str, int]]:
        """Starts from the baseline, as Cortune does."""
        return [{str(index): 0 for index in range(len(self.genes))}]

    def run(
        self, desired_result: opentuner.resultsdb.models.DesiredResult, input: object, limit: float
    ) -> opentuner.Result:
        data = desired_result.configuration.data
        point = [int(data[str(index)]) for index in range(len(self.genes))]
        print(json.dumps(point), flush=True)
        answer = sys.stdin.readline()
        if not answer:
            os._exit(0)
        cost = json.loads(answer)
        if cost is None:
            return opentuner.Result(state="ERROR", time=float("inf"))
        return opentuner.Result(time=cost)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(parents=opentuner.argparsers())
    parser.add_argument("--seed", type=int, required=True)
    arguments = parser.parse_args()
    random.seed(arguments.seed)
    numpy.random.seed(arguments.seed)
    Peer.main(arguments)
