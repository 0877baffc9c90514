apiVersion: v2
name: tunnel-dns-controller
description: Keeps DNS records for OpenYurt nodes up to date. Edge nodes resolve to the tunnel, cloud nodes to themselves.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.18.0-0"
keywords: [openyurt, edge, dns, coredns]
