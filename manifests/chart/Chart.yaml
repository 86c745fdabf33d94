apiVersion: v2
name: node-herald
description: Reports cloud notices and pending reboots as Node conditions, and rolls upgrades and reboots through nodes.
type: application
version: 0.1.0
appVersion: latest
kubeVersion: ">=1.30.0-0"
keywords: [spot, termination, reboot, upgrade]
annotations:
  artifacthub.io/license: Apache-2.0
